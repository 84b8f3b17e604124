#pragma once

#include <cstdint>
#include <span>

#include "berth/sim/workload.hpp"

namespace berth {

/// The arrivals of FGD's fill experiment (Weng et al., ATC 2023): the jobs in random order, cut
/// down or followed by random copies until their GPU volume comes to `target`. All arrive at time
/// zero and none ends.
///
/// `volumes` gives each demand's part of that volume. Throws `InputError` if `target` cannot be
/// reached within `kMaxJobs`.
Workload fill_arrivals(const Workload& workload, std::span<const Share> volumes, Share target,
                       std::uint64_t seed);

}  // namespace berth
