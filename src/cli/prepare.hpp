#pragma once

#include "berth/cli/plan.hpp"
#include "berth/formats/inputs.hpp"

namespace berth {

/// The inputs as the simulation is to see them: the jobs read or generated, cut to their window and
/// scaled to their load. Throws `InputError`.
Inputs prepare_inputs(const SimulateFlags& flags, const Plan& plan);

}  // namespace berth
