#include "berth/placement/seating.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "berth/placement/devices/outfitting.hpp"

namespace berth {
namespace {

/// Seats the crews in `order`, and leaves `placement` in the order of `crews`. Returns the position
/// in `order` of a crew that found no room, in which case the ledger has not changed.
std::optional<std::size_t> seat_in_order(Ledger& ledger, std::span<const Crew> crews,
                                         std::span<const std::size_t> order, Placement& placement,
                                         SeatCrew seat_crew) {
  Ledger::Transaction transaction(ledger);
  Placement taken;
  absl::InlinedVector<std::size_t, 4> firsts(crews.size());
  for (std::size_t position = 0; position < order.size(); ++position) {
    firsts[order[position]] = taken.size();
    if (!seat_crew(crews[order[position]], taken)) return position;
  }
  transaction.commit();
  placement.clear();
  for (std::size_t crew = 0; crew < crews.size(); ++crew) {
    std::ranges::move(std::span(taken).subspan(firsts[crew], crews[crew].workers),
                      std::back_inserter(placement));
  }
  return std::nullopt;
}

}  // namespace

Seat take_seat(Ledger& ledger, NodeId node, const Ask& ask, Policy* policy) {
  const Cohort& cohort = ledger.index().cohort_of(node);
  const std::span<const Share> free = ledger.free_gpus(node);
  Seat seat = ask.terms != nullptr && order_of(ask) != nullptr
                  ? outfit_worker(ledger, node, ask, policy)
                  : Seat{node};
  seat.ask = &ask;
  seat.share = ask.share(cohort.state.pool);
  const int unnamed = seat.gpus.empty() ? ask.gpus() : 0;
  if (unnamed == 1 && seat.share < kWholeGpu) {
    seat.gpus.push_back(policy ? policy->pick_gpu(cohort, free, ask)
                               : tightest_gpu(cohort, free, ask));
  } else if (unnamed > 0) {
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

bool seat_crews(Ledger& ledger, std::span<const Crew> crews, Placement& placement,
                SeatCrew seat_crew) {
  // One crew can take the only places that suit another, so a crew that finds none goes first in
  // the next attempt.
  constexpr std::size_t kMostAttempts = 8;
  absl::InlinedVector<std::size_t, 4> order(crews.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t attempt = 0; attempt < std::min(crews.size(), kMostAttempts); ++attempt) {
    const std::optional<std::size_t> stuck =
        seat_in_order(ledger, crews, order, placement, seat_crew);
    if (!stuck) return true;
    if (*stuck == 0) break;
    auto* const crew = &order[*stuck];
    std::rotate(order.begin(), crew, crew + 1);
  }
  placement.clear();
  return false;
}

bool seat_tightly(Ledger& ledger, std::span<const Crew> crews, Placement& placement) {
  return seat_crews(ledger, crews, placement, [&](const Crew& crew, Placement& taken) {
    for (int worker = 0; worker < crew.workers; ++worker) {
      std::optional<Seat> seat = take_tightest_seat(ledger, *crew.ask);
      if (!seat) return false;
      taken.push_back(*std::move(seat));
    }
    return true;
  });
}

bool fits_tightly(Ledger& ledger, std::span<const Crew> crews) {
  const Ledger::Transaction never_committed(ledger);
  Placement placement;
  return seat_tightly(ledger, crews, placement);
}

}  // namespace berth
