#pragma once

#include <string>
#include <vector>

#include "berth/formats/queue_directory.hpp"
#include "berth/formats/sheet.hpp"
#include "berth/formats/splitter.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// Throws `InputError`.
Workload read_jobs(const Sheet& sheet, Splitter& splitter, QueueDirectory queues,
                   std::vector<std::string>& notes);

}  // namespace berth
