#include "berth/queueing/fair/quota_holds.hpp"

#include <algorithm>

#include "berth/queueing/pacing.hpp"

namespace berth::fair {

void QuotaHolds::offer(Limit limit, const Ticket& ticket) {
  if (!books_.accounts.is_limited(limit)) return;
  Ticket& held = holds_.try_emplace(limit, Hold{ticket}).first->second.ticket;
  if (ticket.arrival() < held.arrival()) held = ticket;
}

void QuotaHolds::offer_to_caps(const Ticket& ticket) {
  const Queues& queues = books_.accounts.queues();
  for (Limit id = books_.jobs[ticket.job].queue; id; id = queues[*id].parent) offer(id, ticket);
}

void QuotaHolds::settle() {
  if (holds_.empty()) return;
  effort_ += std::ssize(books_.jobs);
  for (const JobId job : books_.jobs.ids()) {
    const Stage stage = books_.jobs[job].stage;
    if (stage != Stage::kRunning && stage != Stage::kProposed) continue;
    for_each_over(job, [&](Limit /*limit*/, Hold& hold) {
      if (const std::optional<double> price = drains_.price(job))
        hold.endable.emplace_back(*price, job);
    });
  }
  for (auto hold = holds_.begin(); hold != holds_.end();) {
    hold = settle(hold->first, hold->second) ? std::next(hold) : holds_.erase(hold);
  }
}

bool QuotaHolds::settle(Limit limit, Hold& hold) {
  // Quota is no use to a job that can have no nodes.
  const auto price = [&](JobId running) { return drains_.price(running); };
  const std::optional<Clearing> clearing =
      books_.placer.find_clearing(hold.ticket.demand, {}, price);
  if (!clearing) return false;

  std::vector<JobId> leavers = clearing->leavers;
  std::ranges::sort(hold.endable, std::greater{});
  for (Quota lack = books_.size(hold.ticket.job); !books_.accounts.has_room_under(limit, lack);) {
    if (hold.endable.empty()) return false;
    lack = lack - books_.size(leavers.emplace_back(hold.endable.back().second));
    hold.endable.pop_back();
  }
  if (leavers.empty() && !books_.placer.fits(hold.ticket.demand, {})) return false;
  hold.drain = drains_.await(leavers, hold.ticket.job,
                             {Claim::Kind::kSenior, books_.jobs[hold.ticket.job].submitted});
  return true;
}

void QuotaHolds::forget(const Ticket& ticket) {
  std::vector<Limit> held;
  for_each_over(ticket.job, [&](Limit limit, const Hold& hold) {
    if (hold.ticket.job == ticket.job) held.push_back(limit);
  });
  for (const Limit limit : held) holds_.erase(limit);
}

bool QuotaHolds::stops(const Ticket& ticket) {
  bool holds_any = false;
  std::optional<std::pair<Time, std::uint64_t>> oldest_in_the_way;
  for_each_over(ticket.job, [&](Limit limit, const Hold& hold) {
    holds_any |= backlog_.may_stand_for(ticket, hold.ticket);
    const Quota size = books_.placer.size(ticket.demand);
    if (books_.accounts.would_crowd_out(limit, size, books_.size(hold.ticket.job)) &&
        !drains_.has_time_for(hold.drain, ticket.job) &&
        !backlog_.goes_before(ticket, hold.ticket, Grounds::kPrivilege)) {
      oldest_in_the_way =
          std::min(hold.ticket.arrival(), oldest_in_the_way.value_or(hold.ticket.arrival()));
    }
  });
  // Of two jobs with holds the older goes first, so they never wait for each other.
  return oldest_in_the_way && (!holds_any || *oldest_in_the_way < ticket.arrival());
}

std::optional<Time> QuotaHolds::expiry() const {
  std::optional<Time> first;
  for (const auto& [limit, hold] : holds_) first = sooner(first, hold.drain.expiry);
  return first;
}

}  // namespace berth::fair
