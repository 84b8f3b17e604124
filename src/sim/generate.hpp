#pragma once

#include <cstdint>

#include "berth/sim/workload.hpp"

namespace berth {

/// A mixed fleet of 1,024 GPUs of four models, with some CPU-only nodes.
Cluster demo_cluster();

/// A week or so on a busy shared cluster: notebooks and inference on shares of a GPU, fine-tuning
/// on a few GPUs, training on one or more whole nodes, and CPU-only data jobs. Arrivals follow the
/// day and run times have a long tail. The rate and the requests are sized to `cluster`.
///
/// Throws `InputError` if the cluster has no GPU.
Workload generate_workload(const Cluster& cluster, std::uint64_t seed);

}  // namespace berth
