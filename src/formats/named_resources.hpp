#pragma once

#include <string>
#include <vector>

#include "berth/formats/sheet.hpp"

namespace berth {

/// Decides which of the columns that are no field are named resources, returns their names and
/// fills each sheet's `resources`. Every column left over gets a note. `nodes` is null for a
/// cluster in short form.
std::vector<std::string> match_resources(Sheet* nodes, const std::vector<Sheet*>& workloads,
                                         std::vector<std::string>& notes);

}  // namespace berth
