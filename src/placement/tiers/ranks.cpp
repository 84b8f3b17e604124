#include "berth/placement/tiers/ranks.hpp"

#include <algorithm>
#include <cmath>

#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

/// Calls `visit` with each longest run of seats on one node.
template <class SeatType, class Visit>
void for_each_node(std::span<SeatType> seats, Visit visit) {
  while (!seats.empty()) {
    const auto is_elsewhere = [&](const Seat& seat) { return seat.node != seats.front().node; };
    const auto count = std::ranges::find_if(seats, is_elsewhere) - seats.begin();
    visit(seats.first(count));
    seats = seats.subspan(count);
  }
}

double ring_bandwidth(Chooser& chooser, GpuList gpus) {
  std::ranges::sort(gpus);
  return chooser.choose(gpus, static_cast<int>(gpus.size())).ring.bandwidth;
}

/// The best set for all the workers is not in general made of the best for each in turn. Each gets
/// a stretch of its ring, which is cut where the workers' own rings are best.
void choose_together(Ledger& ledger, Policy& policy, std::span<Seat> seats) {
  const NodeId node = seats.front().node;
  const int each = seats.front().ask->gpus();
  for (const Seat& seat : seats) ledger.give_back(seat);
  GpuList ring = policy.pick_whole_gpus(ledger.index().cohort_of(node), ledger.free_gpus(node),
                                        each * static_cast<int>(seats.size()));
  const auto stretch = [&](std::size_t rank) {
    const GpuSpan gpus = GpuSpan(ring).subspan(rank * each, each);
    return GpuList(gpus.begin(), gpus.end());
  };
  double best = -1;
  for (int turn = 0; turn < each; ++turn, std::ranges::rotate(ring, std::next(ring.begin()))) {
    double sum = 0;
    for (std::size_t rank = 0; rank < seats.size(); ++rank) {
      sum += ring_bandwidth(*ledger.chooser(node), stretch(rank));
    }
    if (sum <= best) continue;
    best = sum;
    for (std::size_t rank = 0; rank < seats.size(); ++rank) seats[rank].gpus = stretch(rank);
  }
  for (const Seat& seat : seats) ledger.take(seat);
}

}  // namespace

void order_ranks(Ledger& ledger, const Network& network, Policy* policy, std::span<Seat> seats) {
  std::ranges::stable_sort(seats, {}, [&](const Seat& it) { return network.domain_of(it.node); });
  if (policy == nullptr) return;
  for_each_node(seats, [&](std::span<Seat> run) {
    if (run.size() > 1 && run[0].share == kWholeGpu && !run[0].outfit &&
        ledger.chooser(run[0].node) != nullptr) {
      choose_together(ledger, *policy, run);
    }
  });
}

int domains_spanned(const Network& network, std::span<const Seat> seats, int level) {
  absl::InlinedVector<DomainId, 16> domains;
  for (const Seat& seat : seats) domains.push_back(network.domain_of(seat.node, level));
  std::ranges::sort(domains);
  return static_cast<int>(std::ranges::unique(domains).begin() - domains.begin());
}

double slowest_ring(const Ledger& ledger, std::span<const Seat> seats) {
  double slowest = HUGE_VAL;
  for_each_node(seats, [&](std::span<const Seat> run) {
    GpuList gpus;
    for (const Seat& seat : run) {
      if (seat.share == kWholeGpu) gpus.insert(gpus.end(), seat.gpus.begin(), seat.gpus.end());
    }
    Chooser* const chooser = ledger.chooser(run[0].node);
    if (chooser != nullptr && gpus.size() > 1)
      slowest = std::min(slowest, ring_bandwidth(*chooser, gpus));
  });
  return slowest;
}

}  // namespace berth
