#pragma once

// Seats for workers that have devices by name.

#include <optional>

#include "berth/placement/policy.hpp"

namespace berth {

/// The order of the ask's terms, or null if it needs no device by name.
const DeviceOrder* order_of(const Ask& ask);

/// A seat with these GPUs and those of the grants, all of whose devices the node must have.
Seat seat_with(const Cluster& cluster, NodeId node, GpuList gpus, Grants grants);

/// Fills the order of an ask that the node admits, with the GPUs that the policy likes best where
/// the order leaves a choice. They are in ring order. It takes nothing.
Seat outfit_worker(const Ledger& ledger, NodeId node, const Ask& ask, Policy* policy);

/// For room that is held while others still leave it: what is free if that will do, and else the
/// devices with the fewest users. Nothing if the node could not fill the order even when empty.
std::optional<Grants> grants_regardless(const Ledger& ledger, NodeId node,
                                        const DeviceOrder& order);

}  // namespace berth
