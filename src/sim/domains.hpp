#pragma once

// What the simulator asks of a cluster's network.

#include <cstdint>
#include <span>

#include <absl/container/inlined_vector.h>

#include "berth/placement/ledger.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// Whether the job, or a group of it, waits for room in one domain.
bool requires_closeness(const Demand& demand);

/// A number of domains for each level below the top.
using DomainCounts = absl::InlinedVector<int, 4>;

/// Those that the seats lie in.
DomainCounts domains_spanned(const Network& network, std::span<const Seat> seats);

/// Those that have GPUs, all of them wholly free. A tier counts only those that a label names.
DomainCounts free_domains(const Network& network, const Ledger& ledger);

/// The same cluster with its nodes in random order, but those of each domain together.
Cluster shuffled(const Cluster& cluster, std::uint64_t seed);

}  // namespace berth
