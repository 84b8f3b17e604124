#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "berth/sim/backlog.hpp"
#include "berth/sim/fairness.hpp"
#include "berth/sim/job_times.hpp"
#include "berth/sim/timeline.hpp"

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
  /// A running job has had elastic workers evicted, which costs it no restart.
  void shrunk() { ++outcome_.preemptions; }
  void moved(const TraceJob& job, double lost_gpu_seconds);
  /// All that could be decided for now has been.
  void settled();

  /// Ends the run. `queued` says whether jobs could wait.
  Outcome outcome(bool queued);

 private:
  /// Sums over time.
  struct Integrals {
    double seconds = 0;
    double allocated = 0;
    double seconds_waiting = 0;
    double allocated_waiting = 0;
    double stranded = 0;
    /// Those above are exact. These cost more, and are sampled.
    double sampled_seconds = 0;
    double free_nodes = 0;
    IdleCauses idle{};
    absl::InlinedVector<double, 4> free_domains{};
  };
  /// Spreads so many samples over the span of the arrivals.
  struct Cadence {
    std::int64_t samples;
    Time arrival_span;
    Time covered{};

    /// The seconds that a sample would stand for, if one is due.
    std::optional<double> due(Time elapsed);
  };

  void integrate(double seconds);
  void sample(double seconds, Integrals& sums);
  Integrals snapshot();
  void keep();
  double percent(double gpus) const {
    return capacity_ > Share{} ? 100 * gpus / in_gpus(capacity_) : 0;
  }
  double allocated() const { return in_gpus(placer_.ledger().allocated_gpu()); }

  const NodePlacer& placer_;
  /// Null unless the cluster has links or tiers.
  const Network* network_;
  const Workload& workload_;
  Share capacity_;
  bool any_ends_;
  Time first_;
  Time now_;
  Cadence idle_cadence_;
  Cadence fairness_cadence_;
  /// By `TraceJob::demand`.
  std::vector<Share> volumes_;
  Backlog backlog_;
  JobTimes times_;
  Fairness fairness_;
  std::optional<TimelineRecorder> recorder_;

  Outcome outcome_;
  double arrivals_ = 0;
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
