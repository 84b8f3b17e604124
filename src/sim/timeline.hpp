#pragma once

#include <cstdint>
#include <vector>

#include "berth/placement/ledger.hpp"
#include "berth/sim/free_domains.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// How much of each GPU is taken, node after node, in tenths. Only a wholly free GPU has 0, and
/// only a full one has 10.
using GpuFrame = std::vector<std::uint8_t>;

GpuFrame gpu_frame(const Ledger& ledger);

/// The cluster at even steps through a run. The steps follow from the cluster and the workload
/// alone, so every policy has the same.
struct Timeline {
  struct Point {
    /// Seconds since the first arrival or, if `counts_jobs`, the jobs that have arrived.
    double at = 0;
    double allocated_percent = 0;
    std::int64_t waiting_jobs = 0;
    /// Empty unless the cluster has links or tiers.
    DomainCounts free_domains{};
  };

  /// No job ever ends, so time says nothing.
  bool counts_jobs = false;
  std::vector<Point> points{};
  /// Taken at every few points, from the first to the last.
  std::vector<GpuFrame> frames{};
  std::vector<double> frame_moments{};
  /// As this run ordered its nodes.
  Cluster cluster{};
};

class TimelineRecorder {
 public:
  /// `ledger` and `network`, which may be null, must outlive the recorder.
  TimelineRecorder(const Ledger& ledger, const Network* network, const Workload& workload,
                   bool counts_jobs);

  /// The cluster has stood as it is at every step before `at`.
  void advance(double at, std::int64_t waiting_jobs);
  /// It stays as it is for the steps that are left.
  Timeline finish() &&;

 private:
  const Ledger& ledger_;
  const Network* network_;
  /// Never zero, so that it can divide.
  Share capacity_;
  double end_;
  std::size_t steps_per_frame_;
  Timeline timeline_;
};

}  // namespace berth
