#pragma once

#include <absl/container/inlined_vector.h>

#include "berth/placement/ledger.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// A number of domains for each level below the top.
using DomainCounts = absl::InlinedVector<int, 4>;

/// Those that have GPUs, all of them wholly free. A tier counts only those that a label names.
DomainCounts free_domains(const Network& network, const Ledger& ledger);

}  // namespace berth
