#include "berth/topology/densest.hpp"

#include <algorithm>

#include "berth/topology/densest/best_set.hpp"
#include "berth/topology/densest/branch_and_bound.hpp"
#include "berth/topology/densest/greedy.hpp"
#include "berth/topology/densest/parts.hpp"

namespace berth {
namespace {

/// So few GPUs are searched as they stand, and always to the end.
constexpr std::size_t kFew = 16;
/// About 5 ms, which covers every set of `kFew` GPUs even if no bound rules out any.
constexpr std::int64_t kMachineBudget = 1'500'000;
/// Twice the GPUs of the largest single machines. A larger graph is a rack or a cluster.
constexpr int kLargestMachine = 32;
/// About 15 microseconds, which leaves time for greedy growth within 50 for 8 of 72 GPUs.
constexpr std::int64_t kRackBudget = 4'000;

/// A start costs in proportion to the GPUs free times those wanted. This allows 2 for 64 of 1,024.
constexpr std::int64_t kGreedyBudget = 150'000;
constexpr std::int64_t kMostStarts = 8;

}  // namespace

double pair_sum(const LinkGraph& graph, GpuSpan gpus) {
  double sum = 0;
  for (std::size_t a = 1; a < gpus.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) sum += graph.link(gpus[a], gpus[b]).bandwidth;
  }
  return sum;
}

Subgraph densest(const LinkGraph& graph, GpuSpan free, int count) {
  if (count == 1 || count == std::ssize(free)) {
    const GpuSpan gpus = free.first(count);
    return {{gpus.begin(), gpus.end()}, pair_sum(graph, gpus), true};
  }
  const bool few = free.size() <= kFew;
  if (!few) {
    if (auto best = densest_by_parts(graph, free, count)) return *best;
  }
  std::int64_t budget = few || graph.gpus <= kLargestMachine ? kMachineBudget : kRackBudget;
  Subgraph best = branch_and_bound(graph, free, count, budget);
  if (!best.exact) {
    const auto starts =
        std::clamp<std::int64_t>(kGreedyBudget / std::ssize(free) / count, 1, kMostStarts);
    const Subgraph grown = grow_and_swap(graph, free, count, static_cast<int>(starts));
    keep_better(best, grown.gpus, grown.pair_sum);
  }
  return best;
}

}  // namespace berth
