#pragma once

#include <optional>
#include <span>

#include "berth/placement/placer.hpp"
#include "berth/placement/tiers/gang.hpp"

namespace berth {

/// The crews, with those last that need some other worker to be seated.
Crews partners_first(std::span<const Crew> crews);

/// Seats the workers in turn, however far apart, and says what stops the first that finds no node.
/// It changes nothing, and reads every node, so it is for people.
std::optional<Blocker> find_refusal(Ledger& ledger, const Network& network,
                                    std::span<const Crew> crews);

}  // namespace berth
