#pragma once

#include "berth/formats/sheet.hpp"
#include "berth/formats/splitter.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// Throws `InputError`.
Workload read_jobs(const Sheet& sheet, Splitter& splitter);

}  // namespace berth
