#include "berth/queueing/fair/holdouts.hpp"

#include <algorithm>

#include "berth/queueing/pacing.hpp"

namespace berth::fair {
namespace {

/// A job holds out for no more than these parts of its wait so far and of its expected run time.
/// More keeps more gangs close, and idles more nodes.
constexpr double kPartOfWait = 0.25;
constexpr double kPartOfRun = 0.25;
/// Outlooks are rough, so a job in the way is waited for if its own is within so many patiences.
constexpr double kHope = 16;
constexpr std::size_t kMostAtOnce = 4;
/// For which the room stays held once patience has run out, so that the job's turn comes first.
constexpr Time kGrace = std::chrono::minutes(1);

}  // namespace

bool Holdouts::refuses(const Ticket& ticket, Site open) {
  Placer& placer = books_.placer;
  const std::optional<DemandId> closer = placer.closer(ticket.demand);
  if (!closer) return false;
  if (contains(ticket.job)) return !placer.fits(*closer, open);
  if (tried_.contains(ticket.job) || active_.size() == kMostAtOnce || placer.fits(*closer, open) ||
      !placer.fits(ticket.demand, open)) {
    return false;
  }
  tried_.insert(ticket.job);
  const Time until = books_.after(patience(ticket.job, *closer, open));
  if (until == books_.now) return false;
  active_.push_back({ticket, *closer, until});
  return has_news_ = true;
}

double Holdouts::patience(JobId job, DemandId closer, Site open) const {
  const double seconds =
      std::min(kPartOfWait * books_.waited(job), kPartOfRun * run_times_.expected(job));
  const auto price = [&](JobId running) {
    // A foreign job has no price, and no outlook.
    const std::optional<double> its = drains_.price(running);
    return its && run_times_.outlook(running) <= kHope * seconds ? its : std::nullopt;
  };
  return seconds > 0 && books_.placer.find_clearing(closer, open, price) ? seconds : 0;
}

bool Holdouts::contains(JobId job) const {
  return std::ranges::any_of(
      active_, [&](const Holdout& it) { return it.ticket.job == job && books_.now < it.until; });
}

void Holdouts::reserve(Reservations& nodes) {
  has_news_ = false;
  std::erase_if(active_, [&](const Holdout& it) {
    return it.until + kGrace <= books_.now ||
           !nodes.keep(it.ticket, it.closer, it.until, it.until + kGrace);
  });
}

void Holdouts::forget(const Ticket& ticket) {
  if (tried_.erase(ticket.job) == 0) return;
  const bool was_in_vain = !contains(ticket.job);
  std::erase_if(active_, [&](const Holdout& it) { return it.ticket.job == ticket.job; });
  // Or each job of a long line would hold out in vain, one after another.
  const std::optional<Ticket> heir = was_in_vain ? backlog_.next_in_line(ticket) : std::nullopt;
  if (heir) tried_.insert(heir->job);
}

std::optional<Time> Holdouts::expiry() const {
  std::optional<Time> first;
  for (const Holdout& holdout : active_) {
    if (books_.now < holdout.until) first = sooner(first, holdout.until);
  }
  return first;
}

}  // namespace berth::fair
