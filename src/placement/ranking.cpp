#include "berth/placement/ranking.hpp"

#include <algorithm>
#include <functional>

namespace berth {
namespace {

/// Heaps are a cache. Where most requests are unique it is emptied whenever it passes about 100 MB.
constexpr std::size_t kMostOffers = std::size_t{1} << 22;

}  // namespace

std::optional<NodeId> Ranking::cheapest(const Ask& ask) {
  const Ask& stand_in = *policy_.stand_in(ask);
  std::vector<Offer>& offers = refresh(stand_in);
  std::optional<NodeId> best;
  while (!offers.empty()) {
    const Offer top = offers.front();
    if (index_.is_listed(top.node, top.stamp)) {
      if (&stand_in == &ask ||
          index_.cohort_of(top.node).state.obstacle_to(ask) == Obstacle::kNone) {
        best = top.node;
        break;
      }
      too_small_.push_back(top);
    }
    std::ranges::pop_heap(offers, std::greater{});
    offers.pop_back();
  }
  for (; !too_small_.empty(); too_small_.pop_back()) add(offers, too_small_.back());
  return best;
}

void Ranking::add(std::vector<Offer>& offers, const Offer& offer) {
  offers.push_back(offer);
  std::ranges::push_heap(offers, std::greater{});
}

bool Ranking::has_room(const Ask& ask, std::int64_t workers) {
  if (!cheapest(ask)) return false;
  if (workers == 1) return true;
  for (const Offer& offer : heaps_[policy_.stand_in(ask)->id].offers) {
    if (!index_.is_listed(offer.node, offer.stamp)) continue;
    const Cohort& cohort = index_.cohort_of(offer.node);
    workers -= cohort.size() * cohort.state.room_for(ask, workers);
    if (workers <= 0) return true;
  }
  return false;
}

std::vector<Ranking::Offer>& Ranking::refresh(const Ask& ask) {
  if (reserved_ > kMostOffers) release_memory();
  Heap& heap = heaps_.reach(ask.id);
  std::vector<Offer>& offers = heap.offers;
  // Start over if costs have changed, or if withdrawn offers outnumber any that can be live.
  if (heap.era != era_ || offers.size() > 2 * index_.cohort_count()) {
    offers.clear();
    heap.seen = 0;
    heap.era = era_;
  }
  const std::size_t capacity = offers.capacity();
  index_.for_each_fit(ask, heap.seen, [&](const Cohort& cohort, NodeId node, Stamp stamp) {
    add(offers, {policy_.cost(cohort, ask), node, stamp});
  });
  heap.seen = index_.now();
  if (capacity == 0 && !offers.empty()) holders_.push_back(ask.id);
  reserved_ += offers.capacity() - capacity;
  return offers;
}

void Ranking::release_memory() {
  for (const AskId ask : holders_) heaps_[ask] = {};
  holders_.clear();
  reserved_ = 0;
}

}  // namespace berth
