#pragma once

#include <span>

#include "berth/placement/policy.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// Puts like workers, whose seats have been taken, in an order in which neighbours are close. Those
/// that share a node have their GPUs chosen again by the policy, if there is one, and together.
void order_ranks(Ledger& ledger, const Network& network, Policy* policy, std::span<Seat> seats);

/// How many domains of `level` the seats are in.
int domains_spanned(const Network& network, std::span<const Seat> seats, int level);

/// The least bandwidth of a ring through the GPUs of neighbouring ranks on one node. Infinite if no
/// node of known links has more than one.
double slowest_ring(const Ledger& ledger, std::span<const Seat> seats);

}  // namespace berth
