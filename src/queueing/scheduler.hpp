#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/btree_map.h>

#include "berth/queueing/order.hpp"

namespace berth {

class Defragmenter;
class Preemptor;

/// What the engine asks of its driver.
struct Decision {
  enum class Kind : std::uint8_t {
    /// The placer holds the job's room. Answer with `confirm` or `reject`.
    kStart,
    /// Stop the job; it will wait again. Answer with `stopped` or `reject`.
    kEvict,
    /// The same, but the job has room elsewhere, and will be started there.
    kMove,
  };

  Kind kind{};
  JobId job{};

  bool operator==(const Decision&) const = default;
};

/// The engine as a driver sees it: events in, decisions out. It has no clock, thread or file, and
/// the same calls always give the same decisions.
///
///     submit -> waiting -> decide -> proposed -> confirm -> running -> end
///                ^  ^------- reject ----'                    |   ^
///                '---------- stopped <- leaving <- decide ---'   |
///                                          '------ reject -------'
///
/// A job that others make way for is proposed once they have all stopped. A step out of turn throws
/// `std::logic_error`.
class Scheduler final : private Starter {
 public:
  struct Options {
    const OrderInfo* order = orders().data();
    Queues queues{Queue{"default"}};
    Preemption preemption{};
    Defrag defrag{};
  };

  /// `placer` must outlive the scheduler.
  Scheduler(Placer& placer, const Options& options);
  ~Scheduler() override;

  /// Teaches the order how long such jobs run.
  void recall(const PastJob& job) { order_->recall(job); }
  /// While no job waits, move jobs until there is room for these demands, each larger than the
  /// last. It needs `Defrag::enabled`. `token` is an id that the driver gives to no job.
  void keep_room_for(std::vector<DemandId> demands, JobId token);

  /// All that follows happens at this moment. An earlier one than the last is taken as the last.
  void advance(Time now) { books_.now = std::max(books_.now, now); }
  /// When to call `decide` even if nothing has happened by then.
  std::optional<Time> alarm() const;

  /// Queues a job, unless it can never start; `blocker` then says why.
  [[nodiscard]] bool submit(JobId id, const Submission& submission);
  /// Takes on a job that the placer has observed running since `started`.
  void adopt(JobId id, const Submission& submission, Time started);
  /// The job has finished or been withdrawn, in whatever state. Its id may be used again. A gang's
  /// members no longer start, and the driver ends them too.
  void end(JobId id);

  /// Valid until the next call. Answers can allow more, so a driver calls again after giving them.
  std::span<const Decision> decide();
  void confirm(JobId id);
  /// A job that could not be started waits again, in its old place. One that could not be stopped
  /// runs on, and the plan that needed its room is given up.
  void reject(JobId id);
  void stopped(JobId id);

  /// Why a job that has been submitted is not running. For people.
  Blocker blocker(JobId id);

 private:
  /// Jobs that are making way for another.
  struct Plan {
    std::vector<JobId> leavers;
    std::size_t still_running = 0;
  };

  bool might_start(DemandId demand, Site open) override;
  bool may_start(const Ticket& ticket, Access access) override;
  bool try_start(const Ticket& ticket, Access access) override;

  Job& enter(JobId id, const Submission& submission, Stage stage);
  Job& step(JobId id, Stage from, Stage to);
  bool has_new_chances();
  void charge(JobId id);
  void refund(JobId id, bool finished);
  void enqueue(JobId id);
  void propose(JobId id);
  void run(JobId id);
  void park_members(const Job& gang);

  bool may_move(const Ticket& ticket, Access access);
  bool try_moves(const Ticket& ticket, Access access);
  bool try_evictions(const Ticket& ticket, Access access);
  void begin_plan(JobId claimant, std::vector<JobId> leavers, Decision::Kind kind);
  void leave(JobId id);
  void carry_out_plans();
  void keep_promise(JobId id);
  void cancel_plan(JobId claimant);
  void keep_room();

  Books books_;
  /// The same queues, with nothing ever charged.
  Accounts idle_accounts_;
  std::unique_ptr<Order> order_;
  /// Null unless turned on.
  std::unique_ptr<Preemptor> preemptor_;
  std::unique_ptr<Defragmenter> defragmenter_;

  absl::btree_map<JobId, Plan> plans_;
  std::vector<DemandId> wanted_room_;
  std::optional<JobId> token_;
  std::vector<Decision> decisions_;
  std::uint64_t tickets_issued_ = 0;
  std::size_t waiting_ = 0;
  bool room_freed_ = false;
  /// The placer's, as of the last dispatch.
  std::int64_t chances_ = 0;
};

}  // namespace berth
