#pragma once

// The units in which the FGD artifact (Weng et al., ATC 2023) scores its baselines.

#include "berth/placement/policy.hpp"

namespace berth::artifact {

/// The artifact scales by its largest node, whatever the cluster: 128 cores and 8 GPUs.
inline double scaled(Millicores cpu) { return cpu.is_unlimited() ? 0 : cpu.real() / 128'000; }
inline double scaled(Share gpu) { return in_gpus(gpu) / 8; }

inline Share volume(const NodeState& node, const Ask& ask) {
  return ask.gpus() * ask.share(node.pool);
}

}  // namespace berth::artifact
