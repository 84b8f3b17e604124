#include "berth/topology/proximity.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace berth {

Proximity::Proximity(const LinkGraph& graph) {
  absl::flat_hash_map<std::optional<int>, std::uint16_t> numbers;
  for (std::size_t gpu = 0; std::cmp_less(gpu, graph.gpus); ++gpu) {
    const auto numa = gpu < graph.numa_nodes.size() ? graph.numa_nodes[gpu] : std::nullopt;
    numa_of_.push_back(numbers.try_emplace(numa, numbers.size()).first->second);
    Path best = Path::kUnstated;
    for (const Nic& nic : graph.nics) best = std::max(best, nic.paths[gpu]);
    to_nic_.push_back(static_cast<int>(Path::kNvLink) - static_cast<int>(best));
  }
  free_.resize(numbers.size());
  on_offer_.resize(numbers.size());
}

void Proximity::set_free(GpuSpan free) {
  std::ranges::fill(free_, 0);
  for (const auto gpu : free) ++free_[numa_of_[gpu]];
}

Proximity::Distance Proximity::distance(GpuSpan gpus) const {
  Distance distance;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const auto numa = numa_of_[gpus[i]];
    const auto before = static_cast<int>(
        std::ranges::count(gpus.first(i), numa, [&](auto gpu) { return numa_of_[gpu]; }));
    if (before == 0) ++distance.numa_nodes;
    distance.pairs_lost += free_[numa] - before - 1;
    distance.to_nics += to_nic_[gpus[i]];
  }
  return distance;
}

void Proximity::pick(GpuSpan peers, std::size_t count, GpuList& chosen) {
  if (count == peers.size()) {
    chosen.insert(chosen.end(), peers.begin(), peers.end());
    return;
  }
  for (const auto gpu : peers) ++on_offer_[numa_of_[gpu]];
  while (count > 0) {
    // The smallest NUMA node that holds all the rest, or else the one that holds the most.
    const auto numa = numa_of_[std::ranges::min(peers, {}, [&](auto gpu) {
      const auto on = numa_of_[gpu];
      return std::tuple(count - std::min(on_offer_[on], count), free_[on], to_nic_[gpu]);
    })];
    const std::size_t before = chosen.size();
    for (const auto gpu : peers) {
      if (numa_of_[gpu] == numa) chosen.push_back(gpu);
    }
    std::ranges::sort(chosen.begin() + before, chosen.end(), {},
                      [&](auto gpu) { return std::pair(to_nic_[gpu], gpu); });
    const std::size_t taken = std::min(std::exchange(on_offer_[numa], 0), count);
    chosen.resize(before + taken);
    count -= taken;
  }
  for (const auto gpu : peers) on_offer_[numa_of_[gpu]] = 0;
}

}  // namespace berth
