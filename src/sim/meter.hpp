#pragma once

#include <cstdint>
#include <vector>

#include "berth/sim/idle.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// Watches a run and works out its figures.
///
/// Where jobs come and go, the cluster's figures are means over time, from the first arrival to
/// the last arrival or start; the final draining would only dilute them. Where no job ever ends, or
/// that span is a single moment, they describe that last moment.
class Meter {
 public:
  /// The placer and the workload must outlive the meter.
  Meter(const NodePlacer& placer, const Workload& workload, bool records_timeline);

  /// The cluster has stood as it is since the last call, and is about to change.
  void advance(Time now);
  /// A job that could fit has joined the queue.
  void arrived(const TraceJob& job, DemandId demand, Share volume);
  void never_fits();
  /// A waiting job runs: for the first time, or again after it was preempted.
  void started(const TraceJob& job, DemandId demand, bool is_first);
  void dropped(const TraceJob& job, DemandId demand);
  /// A job is about to leave.
  void finishing(const TraceJob& job);
  /// The job holds so much more GPU, or less. This follows every start, stop and resize.
  void holds(const TraceJob& job, Share change);
  /// A running job waits again, or runs elsewhere; either will cost it so much more GPU time.
  void preempted(const TraceJob& job, DemandId demand, double lost_gpu_seconds);
  void moved(const TraceJob& job, double lost_gpu_seconds);
  /// All that could be decided for now has been.
  void settled();

  /// `queued` says whether jobs could wait.
  Outcome outcome(bool queued);

 private:
  struct Tally {
    Share volume;
    std::int64_t waiting = 0;
    std::int64_t dropped_lately = 0;
    bool is_listed = false;
  };
  /// Sums over time. Allocation is exact; the rest costs more, and is sampled.
  struct Integrals {
    double seconds = 0;
    double allocated = 0;
    double sampled_seconds = 0;
    double free_nodes = 0;
    IdleCauses idle{};
  };

  void sample(double seconds, Integrals& sums);
  Integrals snapshot();
  void keep();
  double percent(double gpus) const { return capacity_ > 0 ? 100 * gpus / capacity_ : 0; }
  double allocated() const { return in_gpus(placer_.ledger().allocated_gpu()); }

  const NodePlacer& placer_;
  double capacity_;
  bool any_ends_;
  Time first_;
  Time arrival_span_;
  Time clock_{};
  Time now_;
  Time sampled_until_;
  Outcome outcome_;
  std::vector<Time> waits_;
  std::vector<Time> multi_gpu_waits_;

  IdVector<DemandId, Tally> tallies_;
  /// Those with jobs waiting or lately dropped, and some that no longer have.
  std::vector<DemandId> wanting_;
  double arrived_gpus_ = 0;
  double dropped_gpus_ = 0;
  bool any_finished_ = false;

  Integrals running_;
  /// What `outcome` reports, if there is anything in it.
  Integrals kept_;
  double full_load_sum_ = 0;
  int full_load_samples_ = 0;
};

}  // namespace berth
