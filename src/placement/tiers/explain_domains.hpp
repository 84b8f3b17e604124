#pragma once

// What the network has to do with a decision, in words. For people.

#include <span>
#include <string>

#include "berth/placement/tiers/gang.hpp"
#include "berth/placement/tiers/vacancies.hpp"

namespace berth {

/// Why a gang cannot be as close as it must be, though each of its workers has room somewhere.
std::string explain_confinement(Vacancies& vacancies, const Gang& gang);

/// Where a gang's seats are in the network. `tightest` is the lowest level at which it would fit
/// on the empty cluster.
std::string explain_span(const Cluster& cluster, const Network& network,
                         std::span<const Seat> seats, int tightest);

}  // namespace berth
