#pragma once

#include <limits>
#include <optional>

#include "berth/sim/outcome.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// Stands for a figure that an outcome always has, but that the past does not tell.
inline constexpr double kUntold = std::numeric_limits<double>::quiet_NaN();

/// Where `cluster` has each of the past's nodes.
IdVector<NodeId, std::optional<NodeId>> places_in(const Cluster& cluster, const Past& past);

/// What really happened, over the same jobs and by the same rules as a run's figures. The past must
/// be comparable. With `like`, the outcome has a timeline at the same steps, without frames.
Outcome outcome_in_hindsight(const Cluster& cluster, const Workload& workload,
                             const Timeline* like = nullptr);

}  // namespace berth
