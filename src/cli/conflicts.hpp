#pragma once

#include "berth/cli/simulate.hpp"

namespace berth {

/// Throws `InputError` for a flag that the others would leave without effect, and for an output
/// that would overwrite an input or the other output.
void refuse_conflicts(const SimulateFlags& flags, bool has_dump);

}  // namespace berth
