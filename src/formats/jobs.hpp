#pragma once

#include <string>
#include <vector>

#include "berth/formats/sheet.hpp"
#include "berth/formats/splitter.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// Throws `InputError`.
Workload read_jobs(const Sheet& sheet, Splitter& splitter, std::vector<std::string>& notes);

}  // namespace berth
