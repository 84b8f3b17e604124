#pragma once

// Jobs that come and go on a cluster of one kind of machine, and the rings that they get.

#include <chrono>
#include <random>
#include <string>
#include <vector>

#include "berth/sim/simulation.hpp"
#include "berth/topology/chooser.hpp"
#include "support/link_graphs.hpp"

namespace berth {

struct SizeMix {
  std::string_view name;
  /// GPUs, and how often a job asks for so many.
  std::vector<std::pair<double, double>> sizes;
};

inline Cluster cluster_of(int nodes, const std::shared_ptr<const LinkGraph>& links) {
  Cluster cluster;
  for (int node = 0; node < nodes; ++node) {
    cluster.nodes.push_back({.name = std::to_string(node), .gpus = links->gpus, .links = links});
  }
  return cluster;
}

/// Poisson arrivals that offer `load` times the cluster's GPUs, with exponential lifetimes of an
/// hour on average.
inline Workload poisson_churn(const Cluster& cluster, const SizeMix& mix, double load, int jobs,
                              std::uint64_t seed) {
  Workload workload;
  std::vector<double> weights;
  double volume = 0;
  for (const auto& [gpus, weight] : mix.sizes) {
    const Share share{static_cast<std::int64_t>(std::min(gpus, 1.0) * kWholeGpu.real())};
    const Request request{.gpus = static_cast<int>(std::ceil(gpus)), .share = share};
    workload.demands.push_back({{{1, request}}});
    weights.push_back(weight);
    volume += gpus * weight;
  }
  volume /= std::reduce(weights.begin(), weights.end());

  std::mt19937_64 random(seed);
  std::discrete_distribution<std::uint32_t> size(weights.begin(), weights.end());
  const auto hours = [&](double mean) {
    const double drawn = std::exponential_distribution(1 / mean)(random);
    return std::chrono::ceil<Time>(std::chrono::duration<double, std::ratio<3600>>(drawn));
  };
  for (Time now{}; std::ssize(workload.jobs) < jobs;) {
    now += hours(volume / (load * in_gpus(cluster.gpu_capacity())));
    workload.jobs.push_back({.demand = size(random), .submit = now, .duration = hours(1)});
  }
  return workload;
}

/// Counts multi-GPU workers as they start.
class RingCount final : public Observer {
 public:
  explicit RingCount(const LinkGraph& graph) : chooser_(graph) {}

  void on_start(Time /*time*/, const TraceJob& /*job*/, const Placement& placement,
                const Cluster& /*cluster*/) override {
    for (const Seat& seat : placement) {
      const auto count = static_cast<int>(seat.gpus.size());
      if (count < 2) continue;
      const Ring best = chooser_.choose(first_gpus(chooser_.graph().gpus), count).ring;
      const Ring& ring = chooser_.choose(list_of(set_of(seat.gpus)), count).ring;
      ++workers;
      bandwidth += ring.bandwidth / best.bandwidth;
      if (!ring.on_fabric) ++(best.on_fabric ? missed : hopeless);
    }
  }
  void on_stop(Time /*time*/, const TraceJob& /*job*/, StopReason /*reason*/) override {}
  void on_drop(Time /*time*/, const TraceJob& /*job*/, std::string_view /*reason*/) override {}

  double workers = 0;
  /// Without an NVLink ring, which an idle machine would have given; and would not have.
  double missed = 0;
  double hopeless = 0;
  /// The sum of each one's share of the idle machine's.
  double bandwidth = 0;

 private:
  Chooser chooser_;
};

}  // namespace berth
