#pragma once

#include <cstdint>
#include <span>

#include "berth/placement/node_placer.hpp"
#include "berth/sim/outcome.hpp"

namespace berth {

/// A demand that is going without, and the GPU volume of the jobs that have it.
struct Unmet {
  DemandId demand{};
  double gpus = 0;
};

/// Puts all GPU that is free now down to causes, in GPUs.
IdleCauses idle_causes(const NodePlacer& placer, std::span<const Unmet> unmet);

}  // namespace berth
