#include "berth/sim/reshape.hpp"

#include <utility>

#include "berth/sim/simulation.hpp"

namespace berth {
namespace {

/// With the elastic workers too, since that is how a duration is measured.
std::vector<Share> full_volumes(const Cluster& cluster, std::vector<Demand> demands) {
  for (Demand& demand : demands) {
    for (Role& role : demand.roles) role.workers += std::exchange(role.elastic, 0);
  }
  return gpu_volumes(cluster, {std::move(demands)});
}

}  // namespace

void cut_window(Workload& workload, Time from, Time until) {
  std::erase_if(workload.jobs,
                [&](const TraceJob& job) { return job.submit < from || job.submit >= until; });
}

void scale_load(Workload& workload, double factor) {
  if (workload.jobs.empty()) return;
  const Time first = workload.jobs.front().submit;
  for (TraceJob& job : workload.jobs) {
    job.submit = first + std::chrono::round<Time>((job.submit - first) / factor);
  }
}

std::optional<double> offered_load(const Cluster& cluster, const Workload& workload) {
  if (workload.jobs.empty()) return std::nullopt;
  const Time last = workload.jobs.back().submit;
  const double capacity =
      in_gpus(cluster.gpu_capacity()) * in_seconds(last - workload.jobs.front().submit);
  if (capacity == 0) return std::nullopt;
  const std::vector<Share> volumes = full_volumes(cluster, workload.demands);
  double asked = 0;
  for (const TraceJob& job : workload.jobs) {
    asked += in_gpus(volumes[job.demand]) * in_seconds(job.duration.value_or(last - job.submit));
  }
  return asked / capacity;
}

}  // namespace berth
