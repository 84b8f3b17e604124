#include "berth/placement/tiers/growth.hpp"

#include <algorithm>
#include <iterator>

namespace berth {
namespace {

/// A member looks for room beside so many of the latest.
constexpr std::size_t kNewest = 16;

/// Brings to the front the longest run of groups that begin in one domain of the narrowest tier.
void lead_with_closest(const Network& network, std::span<Seat> seats, std::size_t group) {
  const auto domain_at = [&](std::size_t rank) { return network.domain_of(seats[rank].node, 1); };
  std::size_t best = 0;
  std::size_t longest = 0;
  for (std::size_t first = 0, end = 0; first < seats.size(); first = end) {
    while (end < seats.size() && domain_at(end) == domain_at(first)) end += group;
    if (end - first <= longest) continue;
    best = first;
    longest = end - first;
  }
  std::ranges::rotate(seats, seats.subspan(best).begin());
}

}  // namespace

Crews Growth::largest_that_fits(const Gang& gang) {
  Vacancies& vacancies = seating_.vacancies();
  const Network& network = vacancies.network();
  Crews crews(gang.crews.begin(), gang.crews.end());
  for (Crew& crew : crews) {
    const Vacancies::Table& room = vacancies.room(crew);
    std::int64_t most = crew.workers;
    for (const DomainId domain : network.within(gang.scope, gang.widest(network))) {
      most = std::max(most, room[domain] - room[domain] % crew.groups.size);
    }
    crew.workers = static_cast<int>(std::min<std::int64_t>(most, crew.workers + crew.elastic));
  }
  return crews;
}

bool Growth::seat_minimum(JobId job, const Gang& gang, Taste taste, Placement& placement) {
  const Crews crews = largest_that_fits(gang);
  Placement all;
  if (!seating_.seat(gang.with(crews), taste, all)) return false;

  Plan& plan = plans_[job] = {};
  std::span<Seat> rest = all;
  for (std::size_t i = 0; i < crews.size(); ++i) {
    const Crew& crew = gang.crews[i];
    const std::span<Seat> seats = rest.first(crews[i].workers);
    rest = rest.subspan(seats.size());
    const std::span<Seat> spare = seats.subspan(crew.workers);
    if (!spare.empty()) lead_with_closest(seating_.vacancies().network(), seats, crew.groups.size);
    std::ranges::copy(seats.first(crew.workers), std::back_inserter(placement));
    for (const Seat& seat : spare) ledger_.give_back(seat);
    plan.spares.push_back({crew.ask, crew.groups, {spare.rbegin(), spare.rend()}});
  }
  return true;
}

bool Growth::seat_member(JobId job, Gang member, Taste taste, Placement& placement) {
  Plan& plan = plans_[job];
  if (!follow(plan, member, placement)) {
    Placement near(plan.newest.rbegin(), plan.newest.rend());
    std::ranges::copy(sample_of(member.near), std::back_inserter(near));
    member.near = near;
    if (!seating_.seat(member, taste, placement)) return false;
  }
  if (plan.newest.size() == kNewest) plan.newest.erase(plan.newest.begin());
  plan.newest.push_back(placement.back());
  return true;
}

bool Growth::follow(Plan& plan, const Gang& member, Placement& placement) {
  if (member.crews.size() > 1) return false;
  const Crew& crew = member.crews.front();
  for (auto& [ask, groups, seats] : plan.spares) {
    while (ask == crew.ask && groups == crew.groups && std::ssize(seats) >= crew.workers) {
      Ledger::Transaction transaction(ledger_);
      for (int worker = 0; worker < crew.workers; ++worker, seats.pop_back()) {
        if (is_free(seats.back(), member.scope)) ledger_.take(placement.emplace_back(seats.back()));
      }
      if (std::ssize(placement) == crew.workers) {
        transaction.commit();
        return true;
      }
      placement.clear();
    }
  }
  return false;
}

bool Growth::is_free(const Seat& seat, DomainId scope) const {
  const std::span<const Share> free = ledger_.free_gpus(seat.node);
  return ledger_.index().cohort_of(seat.node).state.is_open_to(*seat.ask) &&
         seating_.vacancies().network().contains(scope, seat.node) &&
         std::ranges::all_of(seat.gpus, [&](std::uint16_t gpu) { return free[gpu] >= seat.share; });
}

}  // namespace berth
