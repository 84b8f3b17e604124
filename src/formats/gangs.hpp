#pragma once

#include <cstdint>

#include <absl/functional/function_ref.h>

#include "berth/formats/demands.hpp"

namespace berth {

/// Visits each job of `sheet` with the number of its demand. Rows that share a `gang` are one job,
/// which stands where the first of them does and has the cells that any of them gives for the whole
/// job. Throws `InputError`.
void for_each_job(const Sheet& sheet, DemandReader& demands,
                  absl::FunctionRef<void(const Record&, std::uint32_t)> visit);

}  // namespace berth
