#pragma once

#include "berth/cli/simulate.hpp"
#include "berth/formats/inputs.hpp"

namespace berth {

/// Whether `--cluster` is what kubectl printed.
bool starts_from_dump(const SimulateFlags& flags);

/// The snapshot's cluster and jobs, followed by those of `--jobs`. Throws `InputError`.
Inputs inputs_from(const Snapshot& snapshot, const SimulateFlags& flags);

}  // namespace berth
