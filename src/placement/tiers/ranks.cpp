#include "berth/placement/tiers/ranks.hpp"

#include <algorithm>

namespace berth {
namespace {

/// The best set for all the workers is not in general made of the best for each in turn.
void choose_together(Ledger& ledger, Policy& policy, std::span<Seat> seats) {
  const NodeId node = seats.front().node;
  const int each = seats.front().ask->gpus();
  for (const Seat& seat : seats) ledger.give_back(seat);
  const auto pick = [&](std::span<const Share> free, int count) {
    return policy.pick_whole_gpus(ledger.index().cohort_of(node), free, count);
  };
  const GpuList ring = pick(ledger.free_gpus(node), each * static_cast<int>(seats.size()));

  decltype(Room::gpus) left(ledger.free_gpus(node).size());
  for (const auto gpu : ring) left[gpu] = kWholeGpu;
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    seats[rank].gpus = each == 1 ? GpuList{ring[rank]} : pick(left, each);
    for (const auto gpu : seats[rank].gpus) left[gpu] = {};
  }
  for (const Seat& seat : seats) ledger.take(seat);
}

}  // namespace

void order_ranks(Ledger& ledger, const Network& network, Policy* policy, std::span<Seat> seats) {
  std::ranges::stable_sort(seats, {}, [&](const Seat& it) { return network.domain_of(it.node); });
  for (auto first = seats.begin(); policy != nullptr && first != seats.end();) {
    const NodeId node = first->node;
    const auto end =
        std::find_if(first, seats.end(), [node](const Seat& seat) { return seat.node != node; });
    if (end - first > 1 && first->share == kWholeGpu && ledger.catalog().cluster()[node].links) {
      choose_together(ledger, *policy, {first, end});
    }
    first = end;
  }
}

int domains_spanned(const Network& network, std::span<const Seat> seats, int level) {
  absl::InlinedVector<DomainId, 16> domains;
  for (const Seat& seat : seats) domains.push_back(network.domain_of(seat.node, level));
  std::ranges::sort(domains);
  return static_cast<int>(std::ranges::unique(domains).begin() - domains.begin());
}

}  // namespace berth
