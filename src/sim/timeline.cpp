#include "berth/sim/timeline.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "berth/sim/simulation.hpp"

namespace berth {
namespace {

/// A power of two, so that frames can be thinned by halves and still end on the last point.
constexpr std::size_t kSteps = 512;
constexpr std::size_t kLeastStepsPerFrame = 4;
constexpr std::size_t kFrameBytes = std::size_t{16} << 20;

/// The last arrival, or later the moment by which the cluster could have done all the work if it
/// wasted nothing. Jobs that are submitted at once thus get a timeline too.
double seconds_to_show(const Cluster& cluster, const Workload& workload) {
  const std::vector<Share> volumes = gpu_volumes(cluster, workload);
  const Share capacity = cluster.gpu_capacity();
  double end = 0;
  for (const TraceJob& job : workload.jobs) {
    end = std::max(end, in_seconds(job.submit - workload.jobs.front().submit));
    if (const Share volume = volumes[job.demand]; volume > Share{} && volume <= capacity) {
      end += in_seconds(job.duration.value_or(Time{})) * volume.real() / capacity.real();
    }
  }
  return end;
}

std::size_t steps_per_frame(const Cluster& cluster) {
  const auto gpus = static_cast<std::size_t>(cluster.gpu_capacity() / kWholeGpu);
  return std::clamp(std::bit_ceil(gpus * kSteps / kFrameBytes), kLeastStepsPerFrame, kSteps);
}

}  // namespace

GpuFrame gpu_frame(const Ledger& ledger) {
  GpuFrame frame;
  for (const NodeId node : ledger.catalog().kind_of().ids()) {
    for (const Share free : ledger.free_gpus(node)) {
      const std::int64_t tenths = 10 * (kWholeGpu - free) / kWholeGpu;
      frame.push_back(free == kWholeGpu ? 0 : std::clamp<std::int64_t>(tenths, 1, 10));
    }
  }
  return frame;
}

TimelineRecorder::TimelineRecorder(const Ledger& ledger, const Network* network,
                                   const Workload& workload, bool counts_jobs)
    : ledger_(ledger),
      network_(network),
      capacity_(std::max(ledger.catalog().cluster().gpu_capacity(), Share{1})),
      end_(counts_jobs ? static_cast<double>(workload.jobs.size())
                       : seconds_to_show(ledger.catalog().cluster(), workload)),
      steps_per_frame_(steps_per_frame(ledger.catalog().cluster())),
      timeline_{.counts_jobs = counts_jobs, .cluster = ledger.catalog().cluster()} {}

void TimelineRecorder::advance(double at, std::int64_t waiting_jobs) {
  for (std::size_t step = timeline_.points.size(); step <= kSteps; ++step) {
    const double moment = end_ * static_cast<double>(step) / kSteps;
    if (moment >= at) return;
    timeline_.points.push_back(
        {moment, 100 * ledger_.allocated_gpu().real() / capacity_.real(), waiting_jobs});
    if (network_) timeline_.points.back().free_domains = free_domains(*network_, ledger_);
    if (step % steps_per_frame_ != 0) continue;
    timeline_.frames.push_back(gpu_frame(ledger_));
    timeline_.frame_moments.push_back(moment);
  }
}

Timeline TimelineRecorder::finish() && {
  advance(std::numeric_limits<double>::infinity(), 0);
  return std::move(timeline_);
}

}  // namespace berth
