#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "berth/queueing/fair/standings.hpp"
#include "berth/queueing/lines.hpp"

namespace berth::fair {

/// The waiting jobs, in berth's order: by the standing of their queues and, within a queue, by
/// priority; then by how short they should be for how long they have waited.
class Backlog {
 public:
  /// All three must outlive the backlog.
  Backlog(const Books& books, const RunTimes& run_times, Standings& standings);

  /// The job must have been classified.
  void insert(const Ticket& ticket);
  void erase(const Ticket& ticket);
  bool empty() const { return sorts_.empty(); }

  /// The sizes of which some waiting job might start.
  Sizes sizes_that_might_start(Starter& starter, Site open) const;

  /// Forgets what has been passed over.
  void begin_pass() { ++pass_; }
  /// The first job of these sizes that passes `test`. Those that fail are passed over.
  std::optional<Ticket> first(Sizes sizes, Lines::Test test) {
    return first_under(std::nullopt, sizes, test);
  }
  /// With all that stand behind it in its line.
  void pass_over(const Ticket& ticket) { lines_of(ticket.job).pass_over(ticket.demand, pass_); }
  /// Begins a pass, and visits each queue's first job, by priority and age, that passes `test`.
  void for_each_first(Lines::Test test, absl::FunctionRef<void(const Ticket&)> visit);

  bool is_family(const Ticket& ticket) const {
    return ticket.demand != books_.jobs[ticket.job].demand;
  }
  /// Whether `ticket` is `other`, is ahead of it in its line, or heads a family that may include
  /// it. A job that waits again goes back to its old place, where it hides those behind it.
  bool may_stand_for(const Ticket& ticket, const Ticket& other) const {
    return run_times_.class_of(ticket.job) == run_times_.class_of(other.job) &&
           (is_family(ticket) || (ticket.demand == other.demand && !(other < ticket)));
  }

  bool goes_before(const Ticket& a, const Ticket& b, Grounds grounds);
  /// Whether a job of lower priority waits in its queue.
  bool has_priority(const Ticket& ticket) const;

  std::size_t line_length(const Ticket& ticket) {
    return lines_of(ticket.job).length(ticket.demand);
  }
  std::optional<Ticket> next_in_line(const Ticket& ticket) {
    return lines_of(ticket.job).next(ticket);
  }
  /// Grows by one for each queue or class that a search visits.
  std::int64_t effort() const { return effort_; }

 private:
  struct Lane {
    ClassId id;
    int size;
  };
  struct Leaf {
    /// The classes that have jobs waiting.
    std::vector<Lane> lanes;
    /// How many jobs wait with each priority.
    absl::btree_map<std::int32_t, int> priorities;
  };
  /// Waiting jobs of one size and one widest family.
  struct Sort {
    DemandId family;
    int size;
    std::size_t jobs;
  };

  Lines& lines_of(JobId job) { return lines_[run_times_.class_of(job)]; }
  void count(const Ticket& ticket, int change);
  /// Orders siblings that their standings leave level, by their next jobs. The lesser goes first.
  double burden(QueueId queue, JobId job) const;
  double length_for_wait(JobId job) const;
  bool goes_before_in_queue(const Ticket& a, const Ticket& b) const;
  std::optional<Ticket> first_under(std::optional<QueueId> parent, Sizes sizes, Lines::Test test);
  std::optional<Ticket> first_in(QueueId leaf, Sizes sizes, Lines::Test test);

  const Books& books_;
  const RunTimes& run_times_;
  Standings& standings_;
  IdVector<ClassId, Lines> lines_;
  IdVector<QueueId, Leaf> leaves_;
  std::vector<Sort> sorts_;
  absl::flat_hash_map<std::pair<DemandId, int>, std::size_t> sort_positions_;
  Lines::Pass pass_ = 1;
  std::int64_t effort_ = 0;
};

}  // namespace berth::fair
