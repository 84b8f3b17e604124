#pragma once

#include <cstddef>
#include <cstdint>

#include "berth/topology/densest.hpp"

namespace berth {

/// The most GPUs that `branch_and_bound` takes.
inline constexpr std::size_t kMostSearched = 128;

/// The best set of two or more, or if `budget` runs out the best that it came to, which may be
/// none. Takes from `budget` what it spends.
Subgraph branch_and_bound(const LinkGraph& graph, GpuSpan free, int count, std::int64_t& budget);

}  // namespace berth
