#include "berth/topology/walks.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace berth {
namespace {

/// Shared evenly among the starting points, and some tens of microseconds in all.
constexpr int kSteps = 4096;

}  // namespace

Walks::Walks(const LinkGraph& graph) {
  if (graph.switched) return;
  for (int a = 0; a < graph.gpus; ++a) {
    GpuList others;
    for (int b = 0; b < graph.gpus; ++b) {
      if (is_fabric(graph.link(a, b).path)) others.push_back(b);
    }
    if (others.size() < 2) continue;
    std::ranges::stable_sort(others, std::greater{},
                             [&](auto b) { return graph.link(a, b).bandwidth; });
    neighbours_.resize(graph.gpus);
    neighbours_[a] = std::move(others);
  }
}

std::vector<GpuList> Walks::rings(GpuSpan free, int count) {
  if (neighbours_.empty() || count < 3) return {};
  is_open_.assign(neighbours_.size(), false);
  for (const auto gpu : free) is_open_[gpu] = true;
  // A start stays closed afterwards, so each ring is found from its lowest GPU alone.
  int steps = 0;
  for (const auto start : free) {
    steps += kSteps / static_cast<int>(free.size());
    is_open_[start] = false;
    path_ = {start};
    extend(count, steps);
  }
  std::ranges::sort(found_);
  found_.erase(std::ranges::unique(found_).begin(), found_.end());
  return std::exchange(found_, {});
}

// NOLINTNEXTLINE(misc-no-recursion): a level for each GPU of the ring.
void Walks::extend(std::size_t count, int& steps) {
  const GpuList& neighbours = neighbours_[path_.back()];
  if (path_.size() == count) {
    if (std::ranges::count(neighbours, path_[0]) > 0) std::ranges::sort(found_.emplace_back(path_));
    return;
  }
  for (const auto next : neighbours) {
    if (steps == 0 || !is_open_[next]) continue;
    --steps;
    is_open_[next] = false;
    path_.push_back(next);
    extend(count, steps);
    path_.pop_back();
    is_open_[next] = true;
  }
}

}  // namespace berth
