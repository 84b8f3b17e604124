#include "berth/placement/tiers/domain_seating.hpp"

#include <algorithm>
#include <functional>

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

bool DomainSeating::seat_as_required(const Gang& gang, Taste taste, Placement& placement) {
  if (!gang.near.empty()) return seat_in(gang.scope, gang, taste, placement);
  for (int level = 0, widest = gang.widest(network_); level <= widest; ++level) {
    list_candidates(gang, level);
    rate_candidates(gang, level, taste);
    for (std::size_t tries = 0; !candidates_.empty() && (level == widest || tries < kMostTries);
         ++tries) {
      std::ranges::swap(*std::ranges::min_element(candidates_), candidates_.back());
      const Candidate best = candidates_.back();
      candidates_.pop_back();
      if (best.lack > 0 && level < widest) break;
      DomainId domain = best.domain;
      if (level == 0 && network_.has_tiers()) {
        domain = network_.domain_of(fullest_alike(vacancies_, network_.nodes(domain).front()));
      }
      if (seat_in(domain, gang, taste, placement)) return true;
    }
  }
  return false;
}

void DomainSeating::list_candidates(const Gang& gang, int level) {
  candidates_.clear();
  const Share gpus = gang.least_gpu();
  if (gpus > vacancies_.most_capacity(level)) return;
  const Vacancies::Table& free = vacancies_.free_gpu();
  const auto consider = [&](DomainId domain) {
    if (free[domain] >= gpus.count)
      candidates_.push_back({.free_gpu = free[domain], .domain = domain});
  };
  if (level == 0) {
    // One node speaks for all that are in its state.
    ledger_.index().for_each_fit(
        *gang.crews.front().ask, 0,
        [&](const Cohort&, NodeId node, Stamp) { consider(network_.domain_of(node)); });
  } else {
    std::ranges::for_each(network_.within(gang.scope, level), consider);
  }
  for (const Crew& crew : gang.crews | std::views::reverse) {
    if (candidates_.empty()) return;
    const Vacancies::Table& room = vacancies_.room(crew);
    for (Candidate& candidate : candidates_) {
      candidate.room = room[candidate.domain];
      candidate.lack += std::max<std::int64_t>(crew.workers + crew.elastic - candidate.room, 0);
    }
    std::erase_if(candidates_, [&](const Candidate& it) { return it.room < crew.workers; });
  }
}

void DomainSeating::rate_candidates(const Gang& gang, int level, Taste taste) {
  if (candidates_.size() < 2) return;
  const Crew& crew = gang.crews.front();
  const Cluster& cluster = ledger_.catalog().cluster();
  const auto cheapest = taste.ranking ? taste.ranking->cheapest(*crew.ask) : std::nullopt;
  const Vacancies::Table& room = vacancies_.room(crew);
  const int parts = std::min(gang.closeness.prefer.value_or(level), level - 1);
  const bool counts_parts = parts > 0 || (parts == 0 && gang.closeness.prefer == 0);
  const auto gpus = static_cast<int>(gang.least_gpu() / kWholeGpu);
  for (Candidate& candidate : candidates_) {
    const NodeId first = network_.nodes(candidate.domain).front();
    candidate.is_other_model = cheapest && cluster[first].gpu_model != cluster[*cheapest].gpu_model;
    if (level == 0) {
      candidate.link_shortfall = ledger_.shortfall(ledger_.index().cohort_of(first), gpus);
    }
    if (counts_parts) {
      candidate.parts = fewest_parts(network_, room, candidate.domain, parts, crew.workers);
    }
  }
}

bool DomainSeating::seat_in(DomainId domain, const Gang& gang, Taste taste, Placement& placement) {
  return seat_crews(ledger_, gang.crews, placement, [&](const Crew& crew, Placement& taken) {
    return Filling(ledger_, vacancies_, crew, {taste, gang.closeness.prefer}, taken)
        .seat(domain, gang.near.empty() ? taken : gang.near);
  });
}

}  // namespace berth
