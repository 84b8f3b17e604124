#pragma once

// A good placement on the empty cluster for a job of several roles, where the best is out of reach.

#include <optional>

#include "berth/sim/links/alike_domains.hpp"

namespace berth {

/// Seats the job in `scope` by first fit, role by role, on the domains of `level` that take the
/// most of it. Groups are as close as they require. `empty` is left as it was, and must know the
/// job's requests.
std::optional<Placement> pack(const Network& network, AlikeDomains& alike, Ledger& empty,
                              const Demand& demand, DomainId scope, int level);

}  // namespace berth
