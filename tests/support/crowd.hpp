#pragma once

// 3,000 pods that arrive together, on nodes as Kubernetes reports them.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "berth/placement/node_placer.hpp"
#include "berth/queueing/scheduler.hpp"
#include "support/random_world.hpp"

namespace berth {

/// Of 8 GPUs each. If it `is_uneven`, no two have the same memory: they differ in steps of a page.
inline Cluster crowd_cluster(std::uint32_t nodes, bool is_uneven) {
  constexpr Bytes kPage{4096};
  // A prime, so that it shuffles the steps.
  constexpr std::uint32_t kStride = 7919;
  Cluster cluster{.resource_names = {"pods"}};
  for (std::uint32_t i = 0; i < nodes; ++i) {
    const Bytes more = (is_uneven ? i * kStride % nodes : 0) * kPage;
    cluster.nodes.push_back({.name = std::to_string(i),
                             .gpus = 8,
                             .capacity = {96 * kCore, 768 * kGibibyte + more, {Count{110}}}});
  }
  return cluster;
}

/// Numbers them from `first`, and says how many started. They ask for 5,700 GPUs, so 713 nodes.
inline int start_crowd(NodePlacer& placer, Scheduler& scheduler, JobId first) {
  std::vector<int> sizes;
  for (const auto& [pods, gpus] : {std::pair(1800, 1), {750, 2}, {300, 4}, {150, 8}}) {
    sizes.insert(sizes.end(), pods, gpus);
  }
  RandomWorld world(1);
  for (std::size_t i = 1; i < sizes.size(); ++i) std::swap(sizes[i], sizes[world.below(i + 1)]);
  std::size_t id = index_of(first);
  for (const int gpus : sizes) {
    const Resources asked{gpus * (8 * kCore), gpus * (64 * kGibibyte), {Count{1}}};
    const DemandId demand = placer.enrol(Demand::of(1, {gpus, kWholeGpu, {}, asked}));
    if (!scheduler.submit(static_cast<JobId>(id++), {demand})) return 0;
  }
  int started = 0;
  for (const Decision& decision : scheduler.decide()) {
    scheduler.confirm(decision.job);
    ++started;
  }
  return started;
}

/// Those whose GPUs are all free.
inline std::int64_t free_nodes(const NodePlacer& placer) {
  std::int64_t nodes = 0;
  placer.ledger().index().for_each([&](const Cohort& cohort) {
    if (cohort.state.whole == placer.ledger().kind(cohort.first()).gpus) nodes += cohort.size();
  });
  return nodes;
}

}  // namespace berth
