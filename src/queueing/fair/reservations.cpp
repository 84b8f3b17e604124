#include "berth/queueing/fair/reservations.hpp"

#include <algorithm>
#include <cmath>

#include "berth/queueing/pacing.hpp"

namespace berth::fair {
namespace {

/// An ordinary job reserves once its GPUs have waited this part of the GPU time that would idle.
constexpr double kIdleWorth = 0.35;
/// Of the time until the nodes drain, the part that backfill may take from a stronger claim.
constexpr double kStrictBackfill = 0.5;
/// That part halves again when the job has waited so many typical run times.
constexpr double kBackfillHalves = 10;
constexpr double kLeastBackfill = 0.15;
/// One reservation serves as many like jobs as make up this part of the cluster, within reason.
constexpr double kPartOfCluster = 1.0 / 64;
constexpr std::size_t kMostJobs = 16;

Time after(Time now, double seconds) {
  constexpr double kCentury = 3e9;
  return now + std::chrono::seconds(std::llround(std::clamp(seconds, 1.0, kCentury)));
}

}  // namespace

/// Above the first power, so that the job that ends last counts most.
std::optional<double> Reservations::price(JobId running) const {
  const auto [until, rest_until] = patience_[running];
  if (books_.jobs[running].stage == Stage::kLeaving ||
      (until <= books_.now && books_.now < rest_until) || run_times_.may_not_end(running)) {
    return std::nullopt;
  }
  const double left = run_times_.outlook(running);
  return left * std::sqrt(left);
}

void Reservations::reserve(const Ticket& ticket, Claim claim) {
  Reservation reservation{.ticket = ticket, .claim = claim, .made = books_.now};
  const double part = books_.accounts.dominant_share(books_.size(ticket.job));
  const std::size_t most = std::min(backlog_.line_length(ticket), kMostJobs);
  while (extend(reservation)) {
    const std::size_t next = ++reservation.jobs + 1;
    if (next > most || static_cast<double>(next) * part > kPartOfCluster) break;
  }
  if (reservation.jobs == 0) return;
  held_.push_back(std::move(reservation));
  list_sites();
}

/// Fences room for one more job, if there is any that is worth it.
bool Reservations::extend(Reservation& reservation) {
  const JobId job = reservation.ticket.job;
  const std::optional<Clearing> clearing = books_.placer.find_clearing(
      reservation.ticket.demand, {}, [&](JobId running) { return price(running); });
  if (!clearing || clearing->leavers.empty()) return false;

  const double gpus = in_gpus(books_.size(job).gpus);
  double drain = 0;
  double sure = 0;
  double busy = 0;
  for (const JobId leaver : clearing->leavers) {
    const double left = run_times_.outlook(leaver);
    drain = std::max(drain, left);
    if (run_times_.limit_left(leaver)) sure = std::max(sure, left);
    busy += left * std::min(gpus, in_gpus(books_.size(leaver).gpus));
  }
  const double waited = in_seconds(books_.now - books_.jobs[job].submitted);
  const double typical = run_times_.typical();
  if (reservation.claim == Claim::kOrdinary && waited * gpus < kIdleWorth * (drain * gpus - busy)) {
    return false;
  }

  if (reservation.jobs == 0) {
    const double lateness = waited / (kBackfillHalves * run_times_.patience());
    reservation.sure = sure;
    reservation.allowance =
        reservation.claim == Claim::kOrdinary
            ? drain
            : drain * std::max(kLeastBackfill, kStrictBackfill / (1 + lateness * lateness));
  }
  for (const JobId leaver : clearing->leavers) {
    // Patience grows with the wait, so a job that does end is in time outlasted.
    Patience& patience = patience_[leaver];
    const double seconds = 2 * run_times_.outlook(leaver) + std::max(waited, typical);
    if (patience.rest_until <= books_.now) {
      patience = {after(books_.now, seconds), after(books_.now, 1.5 * seconds)};
    }
    reservation.expiry = sooner(reservation.expiry, patience.until);
  }
  books_.placer.fence(clearing->site, true);
  reservation.site.insert(reservation.site.end(), clearing->site.begin(), clearing->site.end());
  return true;
}

void Reservations::clear() {
  books_.placer.fence(all_sites_, false);
  held_.clear();
  all_sites_.clear();
}

bool Reservations::is_held_for(const Ticket& ticket) const {
  return std::ranges::any_of(held_, [&](const auto& r) { return r.ticket.job == ticket.job; });
}

void Reservations::forget(const Ticket& ticket) {
  const auto found =
      std::ranges::find_if(held_, [&](const auto& r) { return r.ticket.job == ticket.job; });
  if (found == held_.end()) return;
  const std::optional<Ticket> heir =
      --found->jobs > 0 ? backlog_.next_in_line(ticket) : std::nullopt;
  if (heir) {
    found->ticket = *heir;
    return;
  }
  books_.placer.fence(found->site, false);
  held_.erase(found);
  list_sites();
}

void Reservations::list_sites() {
  all_sites_.clear();
  for (const Reservation& r : held_)
    all_sites_.insert(all_sites_.end(), r.site.begin(), r.site.end());
}

bool Reservations::admits(const Reservation& reservation, const Ticket& ticket) {
  const Ticket& own = reservation.ticket;
  const bool is_family = ticket.demand != books_.jobs[ticket.job].demand;
  if (is_family && run_times_.class_of(own.job) == run_times_.class_of(ticket.job)) return true;
  const double passed = in_seconds(books_.now - reservation.made);
  if (passed + run_times_.outlook(ticket.job) <= reservation.allowance ||
      passed + run_times_.limit_left(ticket.job).value_or(HUGE_VAL) <= reservation.sure) {
    return true;
  }
  return backlog_.goes_before(
      ticket, own, reservation.claim == Claim::kSenior ? Grounds::kPrivilege : Grounds::kAny);
}

Access Reservations::access_for(const Ticket& ticket) {
  open_.clear();
  bool is_own = false;
  for (const Reservation& reservation : held_) {
    const bool owns = reservation.ticket.job == ticket.job;
    is_own |= owns;
    if (owns || admits(reservation, ticket)) {
      open_.insert(open_.end(), reservation.site.begin(), reservation.site.end());
    }
  }
  return {open_, is_own};
}

std::optional<Time> Reservations::expiry() const {
  std::optional<Time> first;
  for (const Reservation& reservation : held_) first = sooner(first, reservation.expiry);
  return first;
}

}  // namespace berth::fair
