#pragma once

// The densest k-subgraph: the GPUs with the largest sum of bandwidths over all their pairs.

#include "berth/model/links.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

struct Subgraph {
  /// In rising order.
  GpuList gpus{};
  double pair_sum = 0;
  /// Proven best. False if the search passed its work budget.
  bool exact = false;
};

/// Of the bandwidths between all pairs of `gpus`.
double pair_sum(const LinkGraph& graph, GpuSpan gpus);

/// Branch and bound, or past a fixed work budget the best that greedy growth and swaps find. `free`
/// is in rising order, and `count` is from 1 to its size. Of proven sets with equal sums, the one
/// with the lowest-numbered GPUs. Keeps nothing between calls; docs/densest.md gives the method.
Subgraph densest(const LinkGraph& graph, GpuSpan free, int count);

}  // namespace berth
