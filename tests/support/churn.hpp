#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "berth/sim/simulation.hpp"

namespace berth {

/// Jobs drawn at random from `source`, one a second, with exponential lifetimes of the mean that
/// offers `load` times the cluster's GPUs. Arrivals last for so many mean `lifetimes`.
inline Workload churn(const Cluster& cluster, const Workload& source, double load, double lifetimes,
                      std::uint64_t seed) {
  const std::vector<Share> volumes = gpu_volumes(cluster, source);
  Share total;
  for (const TraceJob& job : source.jobs) total += volumes[job.demand];
  const double lifetime =
      load * cluster.gpu_capacity().real() / total.real() * static_cast<double>(source.jobs.size());

  std::mt19937_64 random(seed);
  std::exponential_distribution<> life(1 / lifetime);
  Workload workload{.demands = source.demands};
  for (int second = 0; second < lifetime * lifetimes; ++second) {
    workload.jobs.push_back({.name = std::to_string(second),
                             .demand = source.jobs[random() % source.jobs.size()].demand,
                             .submit = std::chrono::seconds(second),
                             .duration = Time(static_cast<std::int64_t>(1000 * life(random)))});
  }
  return workload;
}

}  // namespace berth
