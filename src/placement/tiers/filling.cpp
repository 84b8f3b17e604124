#include "berth/placement/tiers/filling.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

#include "berth/placement/rules/terms.hpp"
#include "berth/placement/seating.hpp"
#include "berth/placement/tiers/ranks.hpp"

namespace berth {

Fit fit_of(Vacancies& vacancies, const Vacancies::Table& room, DomainId domain, int gpus,
           Taste taste) {
  const Network& network = vacancies.network();
  Fit fit{0, vacancies.unused_domains(domain), room[domain], vacancies.free_gpu()[domain]};
  if (taste.policy != nullptr && network.level(domain) == 0) {
    const Cohort& cohort = vacancies.ledger().index().cohort_of(network.nodes(domain).front());
    fit.ring_lack = taste.policy->ring_lack(cohort.state, gpus);
  }
  return fit;
}

Placement sample_of(std::span<const Seat> seats) {
  constexpr std::size_t kMostSeats = 32;
  Placement sample;
  for (std::size_t rank = 0; rank < seats.size(); rank += 1 + seats.size() / kMostSeats) {
    sample.push_back(seats[rank]);
  }
  return sample;
}

bool Filling::seat(DomainId domain, std::span<const Seat> near) {
  if (vacancies_.room(crew_)[domain] < crew_.workers) return false;
  domain = nearest(domain, near);

  // As many groups as can keep to the level that they prefer, and the rest to each wider one.
  const auto [require, prefer] = crew_.groups.closeness;
  const int whole = network_.level(domain);
  const int loosest = std::min(require.value_or(whole), whole);
  std::int64_t left = crew_.workers;
  for (int level = std::min(prefer.value_or(loosest), loosest); left > 0; ++level) {
    group_level_ = level < whole ? std::optional(level) : std::nullopt;
    const std::int64_t workers = std::min(left, room()[domain]);
    if (workers == 0) continue;
    fill(domain, workers);
    order_ranks(ledger_, network_, options_.taste.policy, std::span(taken_).last(workers));
    left -= workers;
  }
  return true;
}

DomainId Filling::nearest(DomainId domain, std::span<const Seat> near) {
  const Vacancies::Table& room = vacancies_.room(crew_);
  const int whole = network_.level(domain);
  for (int level = 0; level < whole; ++level) {
    for (const Seat& seat : near) {
      const DomainId part = network_.domain_of(seat.node, level);
      if (room[part] >= crew_.workers && network_.contains(domain, seat.node)) return part;
    }
  }
  return domain;
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain, or fewer workers.
void Filling::fill(DomainId domain, std::int64_t workers) {
  const int level = network_.level(domain);
  if (level <= finest()) {
    fill_by_cost(domain, workers);
  } else if (const std::optional<DomainId> part = snuggest(domain, workers)) {
    fill(*part, workers);
  } else {
    // No part may be smaller than what a group keeps to.
    const int least = group_level_.value_or(level) < level ? group_level_.value_or(0) : 0;
    const int part_level = std::clamp(options_.prefer.value_or(level), least, level - 1);
    fill(domain, fill_parts(domain, part_level, workers));
  }
}

std::optional<DomainId> Filling::snuggest(DomainId domain, std::int64_t workers) {
  const Vacancies::Table& room = this->room();
  const int gpus = static_cast<int>(workers) * crew_.ask->gpus();
  std::optional<std::pair<Fit, DomainId>> best;
  for (int level = finest(); level < network_.level(domain) && !best; ++level) {
    for (const DomainId part : network_.within(domain, level)) {
      if (room[part] < workers) continue;
      const std::pair key(fit_of(vacancies_, room, part, gpus, options_.taste), part);
      best = std::min(best.value_or(key), key);
    }
  }
  return best ? std::optional(best->second) : std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion): see `fill`.
std::int64_t Filling::fill_parts(DomainId domain, int level, std::int64_t workers) {
  std::vector<Part> parts;
  const Vacancies::Table& room = this->room();
  for (const DomainId part : network_.within(domain, level)) {
    if (room[part] > 0) parts.push_back({room[part], part});
  }
  std::ranges::sort(parts, {}, [&](const Part& part) {
    return std::tuple(-part.room, -room[network_.parent(part.domain)], part.domain);
  });

  // The largest parts say how few will do. Each is then traded for the smallest that still leaves
  // so few, which saves the large ones for later. Throughout, the first `count` parts and the next
  // have room for the workers that are left, so there is always one to trade.
  auto largest_end = parts.begin();
  std::int64_t in_largest = 0;
  while (in_largest + largest_end->room < workers) in_largest += (largest_end++)->room;
  for (auto count = largest_end - parts.begin(); count > 0; --count) {
    const std::span others = std::span(parts).subspan(count);
    const auto too_small =
        std::ranges::upper_bound(others, workers - in_largest, std::greater{}, &Part::room);
    const auto smallest =
        std::ranges::lower_bound(others, std::prev(too_small)->room, std::greater{}, &Part::room);
    const Part part = *smallest;
    parts.erase(parts.begin() + count + (smallest - others.begin()));
    fill(part.domain, part.room);
    workers -= part.room;
    in_largest -= parts[count - 1].room;
  }
  return workers;
}

void Filling::fill_by_cost(DomainId domain, std::int64_t workers) {
  const Ask& ask = *crew_.ask;
  Policy* const policy = options_.taste.policy;
  Ranking* const ranking = options_.taste.ranking;
  const bool has_likes = leans(ask) || (ask.terms != nullptr && !ask.terms->preferred.empty());
  if (ranking != nullptr && !crew_.built_like && !has_likes && domain == network_.root()) {
    for (std::optional<NodeId> node; workers > 0 && (node = ranking->cheapest(ask)); --workers) {
      taken_.push_back(take_seat(ledger_, *node, ask, policy));
    }
    return;
  }
  absl::InlinedVector<std::tuple<double, std::int64_t, NodeId>, 32> offers;
  const auto offer = [&](NodeId node) {
    const Cohort& cohort = ledger_.index().cohort_of(node);
    if (!cohort.state.is_open_to(ask) || !vacancies_.suits(crew_, cohort.state)) return;
    offers.emplace_back(policy ? policy->cost(cohort, ask) : cohort.state.free_gpu().real(),
                        -liking(ask, node), node);
    std::ranges::push_heap(offers, std::greater{});
  };
  std::ranges::for_each(network_.nodes(domain), offer);
  for (; workers > 0; --workers) {
    std::ranges::pop_heap(offers, std::greater{});
    const NodeId node = std::get<NodeId>(offers.back());
    offers.pop_back();
    taken_.push_back(take_seat(ledger_, node, ask, policy));
    if (workers == 1) break;
    if (leans(ask)) {
      for (auto& [cost, dislike, other] : offers) dislike = -liking(ask, other);
      std::ranges::make_heap(offers, std::greater{});
    }
    offer(node);
  }
}

}  // namespace berth
