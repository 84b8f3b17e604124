#pragma once

// Workers that need not be near any other go where the network is already in use, which keeps whole
// domains for the gangs that need them.

#include "berth/placement/policy.hpp"
#include "berth/placement/tiers/vacancies.hpp"

namespace berth {

/// Of the nodes in the same state as `node`, one in the fullest domain. The cluster must have
/// tiers.
NodeId fullest_alike(Vacancies& vacancies, NodeId node);

/// Where a worker goes whose policy finds `cheapest` the cheapest node: to one like it in the
/// fullest domain, or rather than be the first in a domain, to a dearer one that is as good for it.
NodeId used_first(Vacancies& vacancies, Policy& policy, const Ask& ask, NodeId cheapest);

}  // namespace berth
