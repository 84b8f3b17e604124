#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "berth/kube/objects/node_filter.hpp"
#include "berth/kube/serve/terrain.hpp"
#include "berth/model/snapshot.hpp"

namespace berth::kube {

/// The nodes with GPUs that take no new job. `filters` are those of the pods with GPUs: a taint
/// that any of them tolerates only sets a node aside for such pods, and does not close it.
std::vector<Snapshot::Closed> closed_nodes(const Terrain& terrain,
                                           const std::set<const NodeFilter*>& filters,
                                           std::string_view gpu_resource);

}  // namespace berth::kube
