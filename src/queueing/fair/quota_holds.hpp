#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>

#include "berth/queueing/fair/backlog.hpp"
#include "berth/queueing/fair/drains.hpp"

namespace berth::fair {

/// Reservations of quota. Under a cap, small jobs would take each GPU of it as it came free, just
/// as they would each GPU of a node. Each limit holds quota for at most one job.
class QuotaHolds {
 public:
  /// All three must outlive the holds.
  QuotaHolds(const Books& books, Drains& drains, Backlog& backlog)
      : books_(books), drains_(drains), backlog_(backlog) {}

  bool empty() const { return holds_.empty(); }
  void clear() { holds_.clear(); }
  /// Puts a job forward at each cap above it. The oldest wins.
  void offer_to_caps(const Ticket& ticket);
  /// The same for the limit that queues' keeps set on the whole cluster.
  void offer_to_cluster(const Ticket& ticket) { offer(std::nullopt, ticket); }
  /// Works out who must end for each job put forward, and drops those with no hope.
  void settle();

  /// The job is about to leave the backlog.
  void forget(const Ticket& ticket);
  /// Whether the job may not start, because of what is held for another. Its demand may be a
  /// family.
  bool stops(const Ticket& ticket);
  std::optional<Time> expiry() const;
  /// Grows by one for each job that `settle` looks at.
  std::int64_t effort() const { return effort_; }

 private:
  /// A queue with a cap, or the whole cluster.
  using Limit = std::optional<QueueId>;
  struct Hold {
    Ticket ticket;
    Drain drain{};
    /// While settling: the running jobs under the limit that should end, with their prices.
    std::vector<std::pair<double, JobId>> endable{};
  };

  /// Calls `visit(limit, hold)` for each hold over the job's queue.
  template <class Visit>
  void for_each_over(JobId job, Visit visit) {
    if (holds_.empty()) return;
    for (Limit limit = books_.jobs[job].queue;; limit = books_.accounts.queues()[*limit].parent) {
      if (const auto hold = holds_.find(limit); hold != holds_.end()) visit(limit, hold->second);
      if (!limit) return;
    }
  }
  void offer(Limit limit, const Ticket& ticket);
  bool settle(Limit limit, Hold& hold);

  const Books& books_;
  Drains& drains_;
  Backlog& backlog_;
  absl::btree_map<Limit, Hold> holds_;
  std::int64_t effort_ = 0;
};

}  // namespace berth::fair
