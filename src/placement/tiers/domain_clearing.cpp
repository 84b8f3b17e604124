#include "berth/placement/tiers/domain_clearing.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace berth {
namespace {

/// Domains are asked until so many have bid beyond the lots, and they hold so many nodes.
constexpr std::int64_t kSpareBids = 3;
constexpr std::int64_t kLeastNodesAsked = 96;

template <class T>
T pop_least(std::vector<T>& heap) {
  std::ranges::pop_heap(heap, std::greater{});
  T least = heap.back();
  heap.pop_back();
  return least;
}

}  // namespace

std::optional<Clearing> DomainClearing::find(const Gang& gang, int tightest) {
  const int widest = gang.widest(network_);
  std::optional<Offer> plain = offer(gang, widest);
  if (!plain) return std::nullopt;

  const Crews stricter = gang.insisting();
  const Gang wishful = stricter.empty() ? gang : gang.with(stricter);
  for (int level = tightest; level < widest + (stricter.empty() ? 0 : 1); ++level) {
    std::optional<Offer> close = offer(wishful, level);
    if (close && close->price <= kWorthOfCloseness * plain->price)
      return std::move(close->clearing);
  }
  return std::move(plain->clearing);
}

std::optional<DomainClearing::Offer> DomainClearing::offer(const Gang& gang, int level) {
  const auto clear_all = [&](DomainId domain) {
    return std::ranges::all_of(gang.crews, [&](const Crew& it) { return clear_for(it, domain); });
  };
  const ClearingSearch::Trial trial(search_);
  if (!auction({1, level, gang.least_gpu(), clear_all}, gang.scope)) return std::nullopt;
  return Offer{trial.price(), trial.clearing()};
}

bool DomainClearing::clear_for(const Crew& crew, DomainId domain) {
  const std::optional<int> level = crew.groups.closeness.require;
  if (!level || *level >= network_.level(domain)) return search_.clear_for(crew, domain, price_);
  const Crew group{crew.ask, crew.groups.size};
  const auto clear_one = [&](DomainId part) { return search_.clear_for(group, part, price_); };
  return auction({crew.workers / group.workers, *level, Gang{{&group, 1}}.least_gpu(), clear_one},
                 domain);
}

bool DomainClearing::auction(const Lots& lots, DomainId scope) {
  if (lots.level == network_.level(scope)) return lots.clear(scope);

  std::vector<std::pair<std::int64_t, DomainId>> unasked;
  const Vacancies::Table& free = vacancies_.free_gpu();
  for (const DomainId domain : network_.within(scope, lots.level)) {
    if (vacancies_.capacity(domain) >= lots.gpus) unasked.emplace_back(-free[domain], domain);
  }
  std::ranges::make_heap(unasked, std::greater{});

  std::vector<std::pair<double, DomainId>> bids;
  const auto enter = [&](std::optional<double> price, DomainId domain) {
    if (!price) return;
    bids.emplace_back(*price, domain);
    std::ranges::push_heap(bids, std::greater{});
  };
  for (std::int64_t nodes = 0; !unasked.empty() && (nodes < kLeastNodesAsked ||
                                                    std::ssize(bids) < lots.count + kSpareBids);) {
    const DomainId domain = pop_least(unasked).second;
    nodes += std::ssize(network_.nodes(domain));
    enter(bid(lots, domain), domain);
  }

  // What is cleared in one domain takes no room from another, so every bid is good for a lot.
  for (std::int64_t left = lots.count; left > 0; --left) {
    if (bids.empty()) return false;
    const DomainId best = pop_least(bids).second;
    if (!lots.clear(best)) return false;
    if (left > 1) enter(bid(lots, best), best);
  }
  return true;
}

std::optional<double> DomainClearing::bid(const Lots& lots, DomainId domain) {
  const ClearingSearch::Trial trial(search_);
  return lots.clear(domain) ? std::optional(trial.price()) : std::nullopt;
}

}  // namespace berth
