#pragma once

#include <cstdint>

#include "berth/model/cluster.hpp"

namespace berth {

/// The same cluster with its nodes in random order, but those of each domain together.
Cluster shuffled(const Cluster& cluster, std::uint64_t seed);

}  // namespace berth
