#pragma once

#include "berth/kube/client/config.hpp"
#include "berth/kube/serve/settings.hpp"
#include "berth/model/snapshot.hpp"

namespace berth::kube {

/// Lists a live cluster once, and writes nothing. It needs only the nodes and the pods, and notes
/// what else it may not read. Of `settings` only the pool, the GPU resource and the tiers count.
/// Throws `std::runtime_error`.
Snapshot list_cluster(const Config& config, const Settings& settings);

}  // namespace berth::kube
