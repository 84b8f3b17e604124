#pragma once

#include <cstdint>

#include "berth/topology/densest.hpp"

namespace berth {

/// The best set, or if `budget` runs out the best that the search came to. That is none at all for
/// more than 128 GPUs, or if setting up would take half of the budget.
///
/// Takes what it spends from `budget`, whose unit is one GPU weighed for one place: about 3.5 ns.
Subgraph branch_and_bound(const LinkGraph& graph, GpuSpan free, int count, std::int64_t& budget);

}  // namespace berth
