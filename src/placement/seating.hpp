#pragma once

// Taking seats in the ledger, with or without a policy.

#include <optional>
#include <span>

#include <absl/functional/function_ref.h>

#include "berth/placement/policy.hpp"

namespace berth {

/// The worker must fit. Without a policy, a share takes the tightest hole, and whole GPUs are the
/// lowest-numbered.
Seat take_seat(Ledger& ledger, NodeId node, const Ask& ask, Policy* policy);

/// Seats a worker where it leaves the least GPU, if it fits anywhere.
std::optional<Seat> take_tightest_seat(Ledger& ledger, const Ask& ask);

/// Adds a crew's seats to those taken so far, and says whether all found room.
using SeatCrew = absl::FunctionRef<bool(const Crew&, Placement&)>;

/// Seats the crews one by one, in another order if need be, or changes nothing.
bool seat_crews(Ledger& ledger, std::span<const Crew> crews, Placement& placement,
                SeatCrew seat_crew);

/// Seats all the workers without regard to any policy, or changes nothing.
bool seat_tightly(Ledger& ledger, std::span<const Crew> crews, Placement& placement);

/// Whether `seat_tightly` would succeed.
bool fits_tightly(Ledger& ledger, std::span<const Crew> crews);

/// Takes down the fences around some nodes for as long as it lives.
class Opening {
 public:
  Opening(Ledger& ledger, std::span<const NodeId> nodes) : ledger_(ledger), nodes_(nodes) {
    for (const NodeId node : nodes_) ledger_.fence(node, false);
  }
  Opening(const Opening&) = delete;
  Opening& operator=(const Opening&) = delete;
  ~Opening() {
    for (const NodeId node : nodes_) ledger_.fence(node, true);
  }

 private:
  Ledger& ledger_;
  std::span<const NodeId> nodes_;
};

}  // namespace berth
