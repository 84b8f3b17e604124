#pragma once

#include <cstdint>

#include "berth/sim/mixes.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// A mixed fleet of 1,024 GPUs of four models, with some CPU-only nodes.
Cluster demo_cluster();

/// 512 nodes of four L40S GPUs.
Cluster l40s_cluster();

/// A week or so on a busy shared cluster. Arrivals follow the day and run times have a long tail.
/// The rate and the requests are sized to `cluster`.
///
/// Throws `InputError` if the cluster has no GPU.
Workload generate_workload(const Cluster& cluster, std::uint64_t seed,
                           const Mix& mix = mixes().front());

}  // namespace berth
