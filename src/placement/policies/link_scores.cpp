#include "berth/placement/policies/link_scores.hpp"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

constexpr int kPerLane = 100;
/// From 10 across sockets to 50 through one switch.
constexpr int kPerPcieLevel = 10;

/// The sources read this from the driver. A matrix hides it behind an NVLink, so it is taken from
/// the NUMA node and the NIC that the two have most in common.
Path pcie_path(const LinkGraph& graph, std::size_t a, std::size_t b) {
  Path best = Path::kSys;
  if (std::max(a, b) < graph.numa_nodes.size() && graph.numa_nodes[a] == graph.numa_nodes[b]) {
    best = Path::kNode;
  }
  for (const Nic& nic : graph.nics) {
    best = std::max(best, std::min({nic.paths[a], nic.paths[b], Path::kPix}));
  }
  return best;
}

int score(const LinkGraph& graph, std::size_t a, std::size_t b) {
  const Link& link = graph.link(a, b);
  if (link.path == Path::kUnstated) {
    constexpr double kMostLanes = 10'000;
    return static_cast<int>(kPerLane * std::min(link.bandwidth / kNvLinkLane, kMostLanes));
  }
  const Path pcie = is_fabric(link.path) ? pcie_path(graph, a, b) : link.path;
  return kPerLane * link.lanes + kPerPcieLevel * static_cast<int>(pcie);
}

}  // namespace

LinkScores::LinkScores(const LinkGraph& graph, GpuList candidates)
    : candidates_(std::move(candidates)) {
  candidates_.resize(std::min(candidates_.size(), kMostCandidates));
  for (const auto a : candidates_) {
    for (const auto b : candidates_) scores_.push_back(score(graph, a, b));
  }
}

int LinkScores::of(GpuSet positions) const {
  int sum = 0;
  for (positions &= all_gpus(size()); positions != 0;) {
    const int a = std::countr_zero(positions);
    positions &= positions - 1;
    for (const auto b : list_of(positions)) sum += scores_[a * size() + b];
  }
  return sum;
}

GpuList LinkScores::gpus_at(GpuSet positions) const {
  GpuList gpus = list_of(positions);
  for (auto& gpu : gpus) gpu = candidates_[gpu];
  std::ranges::sort(gpus);
  return gpus;
}

// NOLINTNEXTLINE(misc-no-recursion): a level for each member.
void for_each_combination(GpuSet among, int count, GpuSet taken,
                          absl::FunctionRef<void(GpuSet)> visit) {
  if (count == 0) {
    visit(taken);
    return;
  }
  while (std::popcount(among) >= count) {
    const GpuSet first = among & -among;
    among -= first;
    for_each_combination(among, count - 1, taken | first, visit);
  }
}

}  // namespace berth
