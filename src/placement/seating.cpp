#include "berth/placement/seating.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace berth {
namespace {

/// Seats the crews in `order`, keeping `placement` in the order of `crews`. Returns the position in
/// `order` of a crew that found no room, in which case nothing has changed.
std::optional<std::size_t> seat_in_order(Ledger& ledger, std::span<const Crew> crews,
                                         std::span<const std::size_t> order, Placement& placement) {
  std::vector<std::size_t> first_rank{0};
  for (const Crew& crew : crews) first_rank.push_back(first_rank.back() + crew.workers);
  placement.resize(first_rank.back());

  Ledger::Transaction transaction(ledger);
  for (std::size_t position = 0; position < order.size(); ++position) {
    const std::size_t crew = order[position];
    for (std::size_t rank = first_rank[crew]; rank < first_rank[crew + 1]; ++rank) {
      std::optional<Seat> seat = take_tightest_seat(ledger, *crews[crew].ask);
      if (!seat) return position;
      placement[rank] = *std::move(seat);
    }
  }
  transaction.commit();
  return std::nullopt;
}

}  // namespace

Seat take_seat(Ledger& ledger, NodeId node, const Ask& ask, Policy* policy) {
  const Cohort& cohort = ledger.index().cohort_of(node);
  const std::span<const Share> free = ledger.free_gpus(node);
  Seat seat{node, &ask, ask.share(cohort.state.pool)};
  if (ask.gpus() == 1 && seat.share < kWholeGpu) {
    seat.gpus.push_back(policy ? policy->pick_gpu(cohort, free, ask)
                               : tightest_gpu(cohort, free, ask));
  } else if (ask.gpus() > 0) {
    seat.gpus = policy ? policy->pick_whole_gpus(cohort, free, ask.gpus())
                       : first_whole_gpus(free, ask.gpus());
  }
  ledger.take(seat);
  return seat;
}

std::optional<Seat> take_tightest_seat(Ledger& ledger, const Ask& ask) {
  std::optional<std::pair<Share, NodeId>> best;
  ledger.index().for_each_fit(ask, 0, [&](const Cohort& cohort, NodeId node, Stamp) {
    const std::pair offer(cohort.state.free_gpu(), node);
    best = std::min(best.value_or(offer), offer);
  });
  if (!best) return std::nullopt;
  return take_seat(ledger, best->second, ask, nullptr);
}

bool seat_tightly(Ledger& ledger, std::span<const Crew> crews, Placement& placement) {
  // One crew can take the only places that suit another, so a crew that finds none goes first in
  // the next attempt.
  constexpr std::size_t kMostAttempts = 8;
  std::vector<std::size_t> order(crews.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t attempt = 0; attempt < std::min(crews.size(), kMostAttempts); ++attempt) {
    const std::optional<std::size_t> stuck = seat_in_order(ledger, crews, order, placement);
    if (!stuck) return true;
    if (*stuck == 0) break;
    const auto crew = order.begin() + static_cast<std::ptrdiff_t>(*stuck);
    std::rotate(order.begin(), crew, crew + 1);
  }
  placement.clear();
  return false;
}

bool fits_tightly(Ledger& ledger, std::span<const Crew> crews) {
  const Ledger::Transaction never_committed(ledger);
  Placement placement;
  return seat_tightly(ledger, crews, placement);
}

}  // namespace berth
