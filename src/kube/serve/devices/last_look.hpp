#pragma once

#include <optional>
#include <string>

#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// Why a pod that is assumed on the node cannot have its devices after all, by the objects
/// themselves and without the engine. The server checks none of this.
std::optional<std::string> device_obstacle(const Tracked& tracked, const Node& node,
                                           const Mirror& mirror, const Tracker& tracker);

}  // namespace berth::kube
