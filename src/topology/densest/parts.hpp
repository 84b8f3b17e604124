#pragma once

#include <optional>

#include "berth/topology/densest.hpp"

namespace berth {

/// The best set, where the GPUs fall into parts with one bandwidth between any two parts, and those
/// in turn: racks, nodes, sockets, bridged pairs. Only how many GPUs each part gives then matters
/// to the others.
///
/// There is no answer if the parts that do not divide are too large to try every set of each.
std::optional<Subgraph> densest_by_parts(const LinkGraph& graph, GpuSpan free, int count);

}  // namespace berth
