#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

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

/// How the scheduler bears with a driver that cannot do as it is asked.
struct Setbacks {
  /// A job whose start is rejected rests so long, and twice as long each further time, up to the
  /// longest. These are kube-scheduler's.
  Time first_rest = std::chrono::seconds(1);
  Time longest_rest = std::chrono::seconds(10);
  /// A plan is given up if its jobs have not all stopped by then: twenty times a pod's usual grace.
  std::optional<Time> plan_timeout = std::chrono::minutes(10);

  Time rest_after(int earlier_failures) const;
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
    Setbacks setbacks{};
  };

  /// `placer` must outlive the scheduler.
  Scheduler(Placer& placer, const Options& options);
  ~Scheduler() override;

  /// Teaches the order how long such jobs run.
  void recall(const PastJob& job) { order_->recall(job); }
  OrderLessons save() const;
  /// In place of what the order has learnt, so it comes after `advance` and after the running jobs
  /// have been adopted. Queues are matched by name.
  void restore(const OrderLessons& lessons);
  /// While no job waits, move jobs until there is room for these demands, each larger than the
  /// last. It needs `Defrag::enabled`. `token` is an id that the driver gives to no job.
  void keep_room_for(std::vector<DemandId> demands, JobId token);

  /// All that follows happens at this moment. An earlier one than the last is taken as the last.
  void advance(Time now) { books_.now = std::max(books_.now, now); }
  /// When to call `decide` even if nothing has happened by then.
  std::optional<Time> alarm() const;

  /// Queues a job, unless it can never start; `blocker` then says why.
  [[nodiscard]] bool submit(JobId id, const Submission& submission);
  /// The next `decide` tries this waiting job before all others, even on reserved nodes. It is for
  /// one whose room was its own a moment ago.
  void hurry(JobId id) { hurried_.push_back(id); }
  /// A running job has been told to stop by someone else. Whoever may evict it waits for it, and
  /// spares others.
  void mark_ending(JobId id);
  /// Takes on a job that the placer has observed running since `started`.
  void adopt(JobId id, const Submission& submission, Time started);
  /// Takes note of another scheduler's job, which the placer has observed, until it ends. Every job
  /// that is observed must be adopted or hosted before the next `decide`.
  void host(JobId id, DemandId demand);
  /// The job has finished or been withdrawn, in whatever state. Its id may be used again. A gang's
  /// members no longer start, and the driver ends them too.
  void end(JobId id, Ending ending = Ending::kFinished);
  /// For a job that is neither absent nor foreign. One that is leaving already is not called back.
  void set_preemptible(JobId id, bool preemptible);
  void set_movable(JobId id, bool movable);

  /// A job that is running or leaving goes on without this one of its seats, which is not its last.
  /// If it is ever evicted it waits again whole.
  void lose_worker(JobId id, std::size_t rank);
  /// As `submit`, for workers that are to join a running gang, in the gang's own place in line.
  /// Once the job is confirmed its seats are the gang's last, in order, and its id is free. It is
  /// dropped if the gang stops first.
  [[nodiscard]] bool submit_replacement(JobId id, DemandId demand, JobId gang);

  /// What, if anything, stops the queue from being let in for so much: a cap, beside all that holds
  /// room or has been admitted, or the cluster's size. Never that the cluster is busy, since a job
  /// must wait in line to have room reserved.
  std::optional<Blocker> admission_blocker(QueueId queue, const Quota& amount);
  /// A job that may have no workers yet counts so from now until it starts or ends. That holds
  /// nothing back but other admissions.
  void admit(JobId id, QueueId queue, const Quota& amount);

  /// Valid until the next call. Answers can allow more, so a driver calls again after giving them.
  std::span<const Decision> decide();
  void confirm(JobId id);
  /// A job that could not be started rests, and then waits in its old place. One that could not be
  /// stopped runs on, and the plan that needed its room is given up.
  void reject(JobId id);
  void stopped(JobId id);

  /// Why a job that has been submitted is not running. For people.
  Blocker blocker(JobId id);
  /// The job that this one is making way for. Nothing once that plan has been given up.
  std::optional<JobId> claimant_of(JobId leaver) const;

 private:
  /// Jobs that are making way for another.
  struct Plan {
    std::vector<JobId> leavers;
    std::size_t still_running = 0;
    std::optional<Time> deadline{};
  };

  bool might_start(DemandId demand, Site open) override;
  bool may_start(const Ticket& ticket, Access access) override;
  bool try_start(const Ticket& ticket, Access access) override;

  Job& enter(JobId id, const Submission& submission, Stage stage);
  bool file(JobId id);
  Job& step(JobId id, Stage from, Stage to);
  bool has_new_chances();
  bool is_within_free(DemandId demand, Site open) const;
  void start_hurried();
  void charge(JobId id);
  void refund(JobId id, bool finished);
  void enqueue(JobId id);
  void propose(JobId id);
  void run(JobId id);
  void park_members(const Job& gang);

  void rest(JobId id);
  void outlast_setbacks();
  std::optional<Time> setback_alarm() const;

  void change_lost(JobId id, const Quota& more);
  void make_whole(JobId id);
  void join_gang(JobId id);
  void drop_replacements(JobId gang);

  void lapse_admission(JobId id);
  Blocker describe(const Accounts::Limit& limit, bool never) const;

  bool may_move(const Ticket& ticket, Access access);
  bool try_moves(const Ticket& ticket, Access access);
  bool try_evictions(const Ticket& ticket, Access access);
  void begin_plan(JobId claimant, std::vector<JobId> leavers, Decision::Kind kind);
  void leave(JobId id);
  void drop_needless_plans();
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

  Setbacks setbacks_;
  absl::btree_set<std::pair<Time, JobId>> resting_;
  absl::btree_map<JobId, std::pair<QueueId, Quota>> admitted_;
  absl::btree_map<QueueId, Quota> admitted_by_queue_;
  absl::btree_map<JobId, Plan> plans_;
  std::vector<DemandId> wanted_room_;
  std::optional<JobId> token_;
  std::vector<JobId> hurried_;
  std::vector<Decision> decisions_;
  std::uint64_t tickets_issued_ = 0;
  std::size_t waiting_ = 0;
  bool room_freed_ = false;
  /// As `decide` began. A plan made since may put a start off, but only until the next call.
  bool is_overbooked_ = false;
  /// The placer's, as of the last dispatch.
  std::int64_t chances_ = 0;
};

}  // namespace berth
