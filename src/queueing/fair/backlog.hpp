#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/queueing/fair/standings.hpp"
#include "berth/queueing/lines.hpp"

namespace berth::fair {

/// The waiting jobs, in berth's order: by the standing of their queues; within a queue by
/// priority; then the class that is shortest for how long it has waited; then the oldest.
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
  /// Of the jobs with the highest priority in their queues, the oldest that passes `test`.
  std::optional<Ticket> oldest(Lines::Test test);

  bool goes_before(const Ticket& a, const Ticket& b, Grounds grounds);
  /// Whether a priority or a guarantee puts it ahead of other jobs.
  bool is_privileged(const Ticket& ticket) const;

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
    std::int32_t lowest_priority = INT32_MAX;
  };
  /// Waiting jobs of one size and one widest family.
  struct Sort {
    DemandId family;
    int size;
    std::size_t jobs;
  };

  Lines& lines_of(JobId job) { return lines_[run_times_.class_of(job)]; }
  void count(const Ticket& ticket, int change);
  double length_for_wait(JobId job) const;
  bool goes_before_in_queue(const Ticket& a, const Ticket& b) const;
  std::optional<Ticket> first_under(std::optional<QueueId> parent, Sizes sizes, Lines::Test test);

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
