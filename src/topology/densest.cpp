#include "berth/topology/densest.hpp"

#include "berth/topology/densest/branch_and_bound.hpp"
#include "berth/topology/densest/greedy.hpp"

namespace berth {

double pair_sum(const LinkGraph& graph, GpuSpan gpus) {
  double sum = 0;
  for (std::size_t a = 1; a < gpus.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) sum += graph.link(gpus[a], gpus[b]).bandwidth;
  }
  return sum;
}

Subgraph densest(const LinkGraph& graph, GpuSpan free, int count) {
  if (count == 1) return {{free.front()}, 0, true};
  if (free.size() <= kMostSearched) {
    std::int64_t budget = 500'000;
    Subgraph found = branch_and_bound(graph, free, count, budget);
    if (found.exact) return found;
  }
  return grow_and_swap(graph, free, count);
}

}  // namespace berth
