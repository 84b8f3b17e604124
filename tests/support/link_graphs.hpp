#pragma once

// Link graphs for tests and benchmarks, and a plain model of a ring.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "berth/model/named.hpp"
#include "berth/topology/gpu_set.hpp"
#include "berth/topology/machines.hpp"

namespace berth {

inline std::shared_ptr<const LinkGraph> built_in(std::string_view name) {
  return find_named(machines(), name)->links();
}

inline Link nvlink(int lanes) { return {Path::kNvLink, lanes, 50.0 * lanes}; }

inline GpuList first_gpus(int count) {
  GpuList gpus(count);
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

/// `link(a, b)` is asked once for each pair.
inline LinkGraph graph_of(int gpus, const std::function<Link(int, int)>& link) {
  LinkGraph graph{.gpus = gpus};
  graph.links.resize(static_cast<std::size_t>(gpus) * gpus);
  graph.numa_nodes.resize(gpus);
  for (int a = 0; a < gpus; ++a) {
    for (int b = 0; b < a; ++b) graph.links[a * gpus + b] = graph.links[b * gpus + a] = link(a, b);
  }
  return graph;
}

/// A plain matrix: 900 GB/s within each run of `island` GPUs and 8 between, give or take `noise`.
inline LinkGraph islands(int gpus, int island, double noise = 0) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> error(-noise, noise);
  return graph_of(gpus, [&](int a, int b) {
    return Link{.bandwidth = (a / island == b / island ? 900 : 8) * (1 + error(random))};
  });
}

/// Direct NVLinks and PCIe paths at random, or else a plain matrix.
inline LinkGraph random_graph(int gpus, std::mt19937_64& random) {
  const bool is_plain = random() % 3 == 0;
  const std::vector<Link> kinds{
      nvlink(1), nvlink(1), nvlink(2), {Path::kPix, 0, 32}, {Path::kSys, 0, 16}};
  LinkGraph graph = graph_of(gpus, [&](int, int) {
    if (is_plain) return Link{.bandwidth = static_cast<double>(1 + random() % 40)};
    return kinds[random() % kinds.size()];
  });
  for (auto& numa : graph.numa_nodes) numa = static_cast<int>(random() % 2);
  return graph;
}

/// Tries every order, and every packing of the orders that keep to NVLink. For up to 6 GPUs.
inline double plain_ring(const LinkGraph& graph, GpuList gpus) {
  using Hop = std::pair<int, int>;
  if (gpus.size() < 2) return 0;
  std::ranges::sort(gpus);
  double widest = 0;
  std::map<Hop, int> lanes;
  std::vector<std::vector<Hop>> rings;
  bool all_alike = true;
  do {
    std::vector<Hop> ring;
    double slowest = HUGE_VAL;
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      const Hop hop = ring.emplace_back(gpus[i], gpus[(i + 1) % gpus.size()]);
      const Link& link = graph.link(hop.first, hop.second);
      slowest = std::min(slowest, link.bandwidth);
      lanes[hop] = link.lanes;
      all_alike = all_alike && link == graph.link(gpus[0], gpus[1]);
    }
    widest = std::max(widest, slowest);
    if (std::ranges::all_of(ring, [&](Hop hop) { return lanes[hop] > 0; })) rings.push_back(ring);
  } while (std::next_permutation(gpus.begin() + 1, gpus.end()));
  if (graph.switched || rings.empty()) return widest;
  if (all_alike) return widest * static_cast<double>(gpus.size() - 1);

  const std::function<int(std::size_t)> pack = [&](std::size_t first) {
    int most = 0;
    for (std::size_t i = first; i < rings.size(); ++i) {
      if (std::ranges::any_of(rings[i], [&](Hop hop) { return lanes[hop] == 0; })) continue;
      for (const Hop& hop : rings[i]) --lanes[hop];
      most = std::max(most, 1 + pack(i));
      for (const Hop& hop : rings[i]) ++lanes[hop];
    }
    return most;
  };
  return nvlink(pack(0)).bandwidth;
}

/// All the sets of `count` among `free`.
inline std::vector<GpuSet> subsets(GpuSet free, int count) {
  std::vector<GpuSet> all;
  for (GpuSet set = free; set != 0; set = (set - 1) & free) {
    if (std::popcount(set) == count) all.push_back(set);
  }
  return all;
}

}  // namespace berth
