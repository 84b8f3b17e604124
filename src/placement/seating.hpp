#pragma once

// Taking seats in the ledger, with or without a policy.

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "berth/placement/ledger.hpp"

namespace berth {

/// Whole GPUs are the lowest-numbered free ones; `pick_gpu(cohort, free)` places a share.
template <class PickGpu>
Seat take_seat(Ledger& ledger, NodeId node, const Ask& ask, PickGpu pick_gpu) {
  const Cohort& cohort = ledger.index().cohort_of(node);
  const std::span<const Share> free = ledger.free_gpus(node);
  Seat seat{node, &ask, ask.share(cohort.state.pool)};
  if (ask.gpus() == 1 && seat.share < kWholeGpu) seat.gpus.push_back(pick_gpu(cohort, free));
  for (std::uint16_t gpu = 0; std::cmp_less(seat.gpus.size(), ask.gpus()); ++gpu) {
    if (free[gpu] == kWholeGpu) seat.gpus.push_back(gpu);
  }
  ledger.take(seat);
  return seat;
}

/// Seats a worker where it leaves the least GPU, if it fits anywhere.
std::optional<Seat> take_tightest_seat(Ledger& ledger, const Ask& ask);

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
