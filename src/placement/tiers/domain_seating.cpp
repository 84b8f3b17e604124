#include "berth/placement/tiers/domain_seating.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "berth/placement/rules/picky_seating.hpp"
#include "berth/placement/seating.hpp"
#include "berth/placement/tiers/used_first.hpp"

namespace berth {
namespace {

/// Unlike workers may fail where each kind has room. So many domains are tried, at a level that the
/// gang does not require.
constexpr std::size_t kMostTries = 4;

/// How few domains of `level`, within `domain`, have room for so many workers between them.
std::int64_t fewest_parts(const Network& network, const Vacancies::Table& room, DomainId domain,
                          int level, std::int64_t workers) {
  absl::InlinedVector<std::int64_t, 32> rooms;
  for (const DomainId part : network.within(domain, level)) rooms.push_back(room[part]);
  std::ranges::sort(rooms, std::greater{});
  std::int64_t parts = 0;
  while (workers > 0) workers -= rooms[parts++];
  return parts;
}

}  // namespace

bool DomainSeating::has_room(const Gang& gang) {
  const int widest = gang.widest(network_);
  const auto level = widest < network_.level(gang.scope) ? std::optional(widest) : std::nullopt;
  return gang.least_gpu() <= vacancies_.most_capacity(widest) &&
         std::ranges::all_of(gang.crews, [&](const Crew& crew) {
           return vacancies_.room(crew, crew.groups.closeness.require, level)[gang.scope] >=
                  crew.workers;
         });
}

std::optional<int> DomainSeating::tightest_level(Gang gang) {
  for (int level = 0, widest = gang.widest(network_); level <= widest; ++level) {
    gang.closeness.require = level;
    if (has_room(gang)) return level;
  }
  return std::nullopt;
}

bool DomainSeating::fits(const Gang& gang) {
  if (!has_room(gang)) return false;
  if (gang.crews.size() == 1) return true;
  const Ledger::Transaction never_committed(ledger_);
  Placement placement;
  return seat(gang, {}, placement);
}

bool DomainSeating::seat(const Gang& gang, Taste taste, Placement& placement) {
  // A group talks more within itself than with the rest, so its wishes come before the gang's.
  const Crews stricter = gang.insisting();
  return (!stricter.empty() && seat_as_required(gang.with(stricter), taste, placement)) ||
         seat_as_required(gang, taste, placement);
}

bool DomainSeating::fits_picky(const Gang& gang, bool gathers) {
  const Ledger::Transaction never_committed(ledger_);
  Placement placement;
  return seat_picky(gang, gathers, {}, placement);
}

bool DomainSeating::seat_picky(const Gang& gang, bool gathers, Taste taste, Placement& placement) {
  if (gathers) return seat(gang, taste, placement);
  return PickySeating(ledger_, vacancies_, gang, {taste.policy}).seat(gang.scope, placement);
}

bool DomainSeating::seat_as_required(const Gang& gang, Taste taste, Placement& placement) {
  if (!gang.near.empty()) return seat_in(gang.scope, gang, taste, placement);
  const Crews choosy = on_best_hardware(gang, taste);
  for (int level = 0, widest = gang.widest(network_); level <= widest; ++level) {
    const Gang strict = gang.with(choosy);
    const bool may_choose =
        !choosy.empty() && fewest_preferred(strict, level) == fewest_preferred(gang, level);
    if ((may_choose && seat_at(level, strict, taste, placement)) ||
        seat_at(level, gang, taste, placement)) {
      return true;
    }
  }
  return false;
}

std::optional<std::int64_t> DomainSeating::fewest_preferred(const Gang& gang, int level) {
  const int prefer = gang.closeness.prefer.value_or(level);
  if (prefer >= level) return 1;
  list_candidates(gang, level);
  const Crew& crew = gang.crews.front();
  const Vacancies::Table& room = vacancies_.room(crew);
  std::optional<std::int64_t> fewest;
  for (const Candidate& candidate : candidates_) {
    const std::int64_t parts = fewest_parts(network_, room, candidate.domain, prefer, crew.workers);
    fewest = std::min(fewest.value_or(parts), parts);
  }
  return fewest;
}

Crews DomainSeating::on_best_hardware(const Gang& gang, Taste taste) {
  if (taste.policy == nullptr || !vacancies_.has_mixed_hardware()) return {};
  const auto gpus = static_cast<int>(gang.least_gpu() / kWholeGpu);
  Crews crews(gang.crews.begin(), gang.crews.end());
  for (Crew& crew : crews) {
    if (crew.ask->gpus() == 0) continue;
    std::optional<std::tuple<double, double, NodeId>> best;
    ledger_.index().for_each_fit(*crew.ask, 0, [&](const Cohort& cohort, NodeId node, Stamp) {
      const std::tuple key(taste.policy->ring_lack(cohort.state, gpus),
                           taste.policy->cost(cohort, *crew.ask), node);
      best = std::min(best.value_or(key), key);
    });
    if (best) crew.built_like = ledger_.kind(std::get<NodeId>(*best)).sample;
  }
  return crews;
}

bool DomainSeating::seat_at(int level, const Gang& gang, Taste taste, Placement& placement) {
  list_candidates(gang, level);
  rate_candidates(gang, level, taste);
  const bool is_last = level == gang.widest(network_);
  for (std::size_t tries = 0; !candidates_.empty() && (is_last || tries < kMostTries); ++tries) {
    std::ranges::swap(*std::ranges::min_element(candidates_), candidates_.back());
    const DomainId domain = candidates_.back().domain;
    candidates_.pop_back();
    if (seat_in(domain, gang, taste, placement)) return true;
  }
  return false;
}

void DomainSeating::list_candidates(const Gang& gang, int level) {
  candidates_.clear();
  const Share gpus = gang.least_gpu();
  if (gpus > vacancies_.most_capacity(level)) return;
  const Vacancies::Table& free = vacancies_.free_gpu();
  if (level == 0 && !is_picky(gang.crews)) {
    // One node speaks for all that are in its state.
    const Ask& ask = *gang.crews.front().ask;
    ledger_.index().for_each_fit(ask, 0, [&](const Cohort& /*cohort*/, NodeId node, Stamp) {
      if (free[network_.domain_of(node)] < gpus.count) return;
      const NodeId fullest = network_.has_tiers() ? fullest_alike(vacancies_, node) : node;
      candidates_.push_back({.domain = network_.domain_of(fullest)});
    });
  } else {
    for (const DomainId domain : network_.within(gang.scope, level)) {
      if (free[domain] >= gpus.count) candidates_.push_back({.domain = domain});
    }
  }
  for (const Crew& crew : gang.crews) {
    if (candidates_.empty()) return;
    const Vacancies::Table& room = vacancies_.room(crew);
    std::erase_if(candidates_, [&](const Candidate& it) { return room[it.domain] < crew.workers; });
  }
}

void DomainSeating::rate_candidates(const Gang& gang, int level, Taste taste) {
  if (candidates_.size() < 2) return;
  const Crew& crew = gang.crews.front();
  const Vacancies::Table& room = vacancies_.room(crew);
  const int part_level = std::min(gang.closeness.prefer.value_or(level), level - 1);
  const bool counts_parts = part_level > 0 || (part_level == 0 && gang.closeness.prefer == 0);
  const auto gpus = static_cast<int>(gang.least_gpu() / kWholeGpu);
  for (auto& [parts, fit, domain] : candidates_) {
    fit = fit_of(vacancies_, room, domain, gpus, taste);
    if (counts_parts) parts = fewest_parts(network_, room, domain, part_level, crew.workers);
  }
}

bool DomainSeating::seat_in(DomainId domain, const Gang& gang, Taste taste, Placement& placement) {
  if (is_picky(gang.crews)) {
    return PickySeating(ledger_, vacancies_, gang, {taste.policy, true}).seat(domain, placement);
  }
  return seat_crews(ledger_, gang.crews, placement, [&](const Crew& crew, Placement& taken) {
    const Placement others = sample_of(taken);
    return Filling(ledger_, vacancies_, crew, {taste, gang.closeness.prefer}, taken)
        .seat(domain, gang.near.empty() ? others : gang.near);
  });
}

}  // namespace berth
