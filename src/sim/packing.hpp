#pragma once

#include <optional>

#include "berth/sim/likeness.hpp"

namespace berth {

/// Seats the job in `scope` by first fit, role by role, on the domains of `level` that take the
/// most of it. Groups are as close as they require. `empty` is left as it was, and must know the
/// job's requests.
std::optional<Placement> pack(const Network& network, Likeness& likeness, Ledger& empty,
                              const Demand& demand, DomainId scope, int level);

}  // namespace berth
