#include "berth/queueing/fair/holdouts.hpp"

#include "berth/queueing/pacing.hpp"

namespace berth::fair {
namespace {

/// Of the time that the job has waited so far. More keeps more gangs close, and lengthens the waits
/// of the largest.
constexpr double kPatience = 0.25;

}  // namespace

bool Holdouts::refuses(const Ticket& ticket, Site open) {
  Placer& placer = books_.placer;
  const std::optional<DemandId> closer = placer.closer(ticket.demand);
  if (!closer) return false;
  const bool is_new = !until_.contains(ticket.job);
  if ((!is_new && !contains(ticket.job)) || placer.fits(*closer, open) ||
      !placer.fits(ticket.demand, open)) {
    return false;
  }
  if (is_new) {
    const double patience = kPatience * books_.waited(ticket.job);
    const bool has_hope = patience > 0 && placer.find_clearing(*closer, open, [&](JobId running) {
      return drains_.price(running);
    });
    until_[ticket.job] = books_.after(has_hope ? patience : 0);
  }
  return contains(ticket.job);
}

bool Holdouts::contains(JobId job) const {
  const auto found = until_.find(job);
  return found != until_.end() && books_.now < found->second;
}

DemandId Holdouts::wanted(const Ticket& ticket) const {
  const auto closer = contains(ticket.job) ? books_.placer.closer(ticket.demand) : std::nullopt;
  return closer.value_or(ticket.demand);
}

void Holdouts::forget(const Ticket& ticket) {
  const auto entry = until_.extract(ticket.job);
  if (!entry || books_.now < entry.mapped()) return;
  // Or each job of a long line would hold out in vain, one after another.
  if (const std::optional<Ticket> heir = backlog_.next_in_line(ticket)) {
    until_.emplace(heir->job, entry.mapped());
  }
}

std::optional<Time> Holdouts::expiry() const {
  std::optional<Time> first;
  for (const auto& [job, until] : until_) {
    if (books_.now < until) first = sooner(first, until);
  }
  return first;
}

}  // namespace berth::fair
