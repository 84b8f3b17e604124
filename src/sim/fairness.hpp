#pragma once

#include <span>
#include <vector>

#include "berth/model/queues.hpp"
#include "berth/sim/outcome.hpp"

namespace berth {

/// Compares the GPU time that each queue got with what it was due.
///
/// What is divided is the GPUs in use, not the cluster, so that idle GPUs are not called unfair.
/// Siblings get their guarantees, then the rest by priority, then by weighted max-min; none is due
/// more than its cap, or than its jobs hold and wait for.
class Fairness {
 public:
  /// `queues` must outlive this.
  explicit Fairness(const Queues& queues);

  void holds(QueueId queue, Share change) { accounts_[queue].held += in_gpus(change); }
  void waits_for(QueueId queue, Share change) { accounts_[queue].awaited += in_gpus(change); }
  /// The present stands for so long. This costs a sort of all queues.
  void sample(double seconds);

  /// Fills in the index, and the share of each of `outcome.by_queue`.
  void summarise(Outcome& outcome) const;

 private:
  struct Account {
    std::vector<QueueId> children{};
    /// GPUs now, in the queue's own jobs.
    double held = 0;
    double awaited = 0;
    /// GPUs at the last sample, with those of all queues under it.
    double wanted = 0;
    double due = 0;
    double held_seconds = 0;
    double due_seconds = 0;
  };

  void divide(double gpus, std::span<QueueId> siblings);
  /// Shares out up to so many GPUs more by weighted max-min, and returns how many were wanted.
  double raise_level(double gpus, std::span<const QueueId> equals);

  const Queues& queues_;
  IdVector<QueueId, Account> accounts_;
  std::vector<QueueId> roots_;
};

}  // namespace berth
