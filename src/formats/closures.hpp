#pragma once

// The times at which a recorded cluster's nodes were away or cordoned. All of this throws
// `InputError`.

#include <string>
#include <vector>

#include "berth/formats/sheet.hpp"
#include "berth/sim/past.hpp"

namespace berth {

/// Their nodes are places in the cluster that the sheet gives. `first_resource` is where
/// `Sheet::doors` will be among the named resources.
std::vector<Closure> read_closures(const Sheet& nodes, std::size_t first_resource);

/// Has a run of jobs from the same time keep to them. The sheets must have had doors.
void keep_closures(std::vector<Closure> closures, Cluster& cluster, Past& past);

/// For jobs of any other time: leaves out the nodes that were closed at the last, with a note.
void drop_closed_nodes(const std::vector<Closure>& closures, const Sheet& nodes, Cluster& cluster,
                       std::vector<std::string>& notes);

}  // namespace berth
