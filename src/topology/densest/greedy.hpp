#pragma once

#include "berth/topology/densest.hpp"

namespace berth {

/// The best of the sets that grow greedily from several GPUs, each improved by swapping a member
/// for another GPU until no swap helps.
Subgraph grow_and_swap(const LinkGraph& graph, GpuSpan free, int count);

}  // namespace berth
