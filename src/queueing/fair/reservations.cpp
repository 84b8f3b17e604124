#include "berth/queueing/fair/reservations.hpp"

#include <algorithm>

#include "berth/queueing/pacing.hpp"

namespace berth::fair {
namespace {

/// One reservation serves as many like jobs as make up this part of the cluster, within reason.
constexpr double kPartOfCluster = 1.0 / 64;
/// For a queue that is owed more, up to this part.
constexpr double kMostOwed = 0.125;
constexpr std::size_t kMostJobs = 16;

}  // namespace

bool Reservations::reserve(const Ticket& ticket, Claim claim) {
  if (is_held_for(ticket.job) || books_.placer.fits(ticket.demand, {})) return true;
  Reservation reservation{ticket, claim};
  const double part = books_.share(ticket.job);
  const std::size_t most = std::min(backlog_.line_length(ticket), kMostJobs);
  const double room = std::clamp(claim.owed, kPartOfCluster, kMostOwed);
  while (extend(reservation)) {
    const std::size_t next = ++reservation.jobs + 1;
    if (next > most || static_cast<double>(next) * part > room) break;
  }
  if (reservation.jobs == 0) return false;
  held_.push_back(std::move(reservation));
  list_sites();
  return true;
}

/// Fences room for one more job, if there is any.
bool Reservations::extend(Reservation& reservation) {
  const Ticket& ticket = reservation.ticket;
  const auto find = [&](std::optional<QueueId> spared) {
    return books_.placer.find_clearing(ticket.demand, {}, [&](JobId running) {
      return books_.jobs[running].queue == spared ? std::nullopt : drains_.price(running);
    });
  };
  std::optional<Clearing> clearing;
  if (reservation.claim.owed > 0) clearing = find(books_.jobs[ticket.job].queue);
  if (!clearing) clearing = find(std::nullopt);
  // A hold that awaits nobody would never expire.
  if (!clearing || clearing->leavers.empty()) return false;
  const Drain drain = drains_.await(clearing->leavers, ticket.job, reservation.claim);
  if (reservation.jobs == 0) reservation.drain = drain;
  reservation.drain.expiry = sooner(reservation.drain.expiry, drain.expiry);
  add_to(reservation, clearing->site);
  return true;
}

void Reservations::add_to(Reservation& reservation, Site site) {
  books_.placer.fence(site, true);
  reservation.site.insert(reservation.site.end(), site.begin(), site.end());
}

bool Reservations::keep(const Ticket& ticket, DemandId closer, Time until, Time expiry) {
  Placer& placer = books_.placer;
  const auto nobody = [](JobId /*running*/) { return std::optional<double>(); };
  std::optional<Clearing> room = placer.find_clearing(ticket.demand, {}, nobody);
  if (!room) return false;
  const auto price = [&](JobId running) { return drains_.price(running); };
  if (const std::optional<Clearing> draining = placer.find_clearing(closer, {}, price)) {
    room->site.insert(room->site.end(), draining->site.begin(), draining->site.end());
    std::ranges::sort(room->site);
    room->site.erase(std::ranges::unique(room->site).begin(), room->site.end());
  }
  const Drain drain{.since = books_.now, .sure = in_seconds(until - books_.now), .expiry = expiry};
  held_.push_back({ticket, {Claim::Kind::kSenior}, 1, {}, drain});
  add_to(held_.back(), room->site);
  list_sites();
  return true;
}

void Reservations::clear() {
  books_.placer.fence(all_sites_, false);
  for (const Reservation& r : held_) {
    if (std::ranges::count(drained_, r.ticket.job, &Ticket::job) == 0) drained_.push_back(r.ticket);
  }
  std::erase_if(drained_, [&](const Ticket& t) { return !books_.placer.fits(t.demand, {}); });
  held_.clear();
  all_sites_.clear();
}

std::optional<Ticket> Reservations::first_holder(Lines::Test test) const {
  if (const auto found = std::ranges::find_if(drained_, test); found != drained_.end())
    return *found;
  const auto found = std::ranges::find_if(held_, test, &Reservation::ticket);
  return found == held_.end() ? std::nullopt : std::optional(found->ticket);
}

bool Reservations::is_held_for(JobId job) const {
  return std::ranges::any_of(held_, [job](const auto& r) { return r.ticket.job == job; });
}

void Reservations::forget(const Ticket& ticket) {
  std::erase_if(drained_, [&](const Ticket& t) { return t.job == ticket.job; });
  const auto found =
      std::ranges::find_if(held_, [&](const auto& r) { return r.ticket.job == ticket.job; });
  if (found == held_.end()) return;
  if (const std::optional<Ticket> heir = backlog_.next_in_line(ticket); heir && --found->jobs > 0) {
    found->ticket = *heir;
    return;
  }
  books_.placer.fence(found->site, false);
  held_.erase(found);
  list_sites();
}

void Reservations::list_sites() {
  all_sites_.clear();
  for (const Reservation& r : held_) {
    all_sites_.insert(all_sites_.end(), r.site.begin(), r.site.end());
  }
}

bool Reservations::admits(const Reservation& reservation, const Ticket& ticket) {
  const Grounds grounds =
      reservation.claim.kind == Claim::Kind::kSenior ? Grounds::kPrivilege : Grounds::kAny;
  return backlog_.may_stand_for(ticket, reservation.ticket) ||
         drains_.has_time_for(reservation.drain, ticket.job) ||
         backlog_.goes_before(ticket, reservation.ticket, grounds);
}

Access Reservations::access_for(const Ticket& ticket) {
  open_.clear();
  bool is_own = false;
  for (const Reservation& reservation : held_) {
    is_own |= backlog_.may_stand_for(ticket, reservation.ticket);
    if (admits(reservation, ticket)) {
      open_.insert(open_.end(), reservation.site.begin(), reservation.site.end());
    }
  }
  return {open_, is_own};
}

std::optional<Time> Reservations::expiry() const {
  std::optional<Time> first;
  for (const Reservation& reservation : held_) first = sooner(first, reservation.drain.expiry);
  return first;
}

}  // namespace berth::fair
