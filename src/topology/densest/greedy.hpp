#pragma once

#include "berth/topology/densest.hpp"

namespace berth {

/// The best of `starts` sets that grow greedily and then swap members for other GPUs. `count` is
/// above 1 and below the size of `free`.
Subgraph grow_and_swap(const LinkGraph& graph, GpuSpan free, int count, int starts);

}  // namespace berth
