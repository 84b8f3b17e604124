#pragma once

#include "berth/formats/recording/recording.hpp"
#include "berth/kube/client/config.hpp"
#include "berth/kube/serve/settings.hpp"

namespace berth::kube {

/// Records the cluster until the descriptor `stop` is readable, and writes nothing to it. Once it
/// has begun it outlasts any failure of the server. Only the pool, the GPU resource and the tiers
/// of `scope` count. Throws `InputError` if the recording is of another cluster or scope, or the
/// pods or nodes are forbidden, and `std::system_error` if it cannot be written.
void record(const Config& config, const Settings& scope, Recording& recording, int stop);

}  // namespace berth::kube
