#pragma once

// Decisions in words. These read every distinct node state, so they are for people, not hot paths.

#include <cstdint>
#include <span>
#include <string>

#include "berth/placement/policy.hpp"

namespace berth {

/// How many of the crew's workers the cluster would take with nothing else on it, rules apart.
std::int64_t room_when_empty(const Catalog& catalog, const Crew& crew);

/// Why a job would not fit even on the empty cluster.
std::string explain_never(const Catalog& catalog, std::span<const Crew> crews);

/// Why a job does not fit now.
std::string explain_wait(const Ledger& ledger, std::span<const Crew> crews);

/// Why the next of a picky crew's workers has no node, now that so many are `seated`.
std::string explain_refusal(const Ledger& ledger, const Crew& crew, int seated);

/// Why a worker is about to go to `node`, and which node came next.
std::string explain_choice(const Ledger& ledger, Policy& policy, const Ask& ask, NodeId node);

}  // namespace berth
