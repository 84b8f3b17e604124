#pragma once

#include "berth/cli/plan.hpp"
#include "berth/formats/inputs.hpp"

namespace berth {

/// The inputs as the simulation is to see them: the jobs read or generated, cut to their window and
/// scaled to their load. Throws `InputError`.
Inputs prepare_inputs(const SimulateFlags& flags, const Plan& plan);

/// What the jobs of `inputs`, which were generated, would have been with this seed.
Workload another_week(const SimulateFlags& flags, const Plan& plan, const Inputs& inputs,
                      std::uint64_t seed);

}  // namespace berth
