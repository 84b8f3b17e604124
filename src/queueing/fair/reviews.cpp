#include "berth/queueing/fair/reviews.hpp"

namespace berth::fair {
namespace {

/// A job is overdue after so many times `RunTimes::long_wait`.
constexpr double kSeniorWait = 0.7;
/// Moves gather room without draining it, so seniority and reservations are needed less.
constexpr double kSeniorWaitWithMoves = 2;
// The next two are in typical run times.
/// In a queue that has its fair share, no job of its class may have started for so long, too.
constexpr double kStall = 0.05;
/// A demand for which nothing could be cleared yields its seniority for so long.
constexpr double kHopelessFor = 0.25;

constexpr std::size_t kMostReservations = 2;
constexpr std::size_t kMostReservationsWithMoves = 1;
constexpr int kMostConsidered = 8;

/// Reviews then add about half a microsecond to each start and stop.
constexpr double kEffortPerChange = 20;
constexpr double kEffortPerSecond = 0.5;
constexpr double kSavings = 500;

}  // namespace

Reviews::Reviews(const Books& books, const RunTimes& run_times, Standings& standings,
                 Backlog& backlog, bool moves)
    : books_(books),
      run_times_(run_times),
      standings_(standings),
      backlog_(backlog),
      moves_(moves),
      drains_(books, run_times),
      nodes_(books, drains_, backlog),
      quota_(books, drains_, backlog),
      credit_(books, kEffortPerChange, kEffortPerSecond) {}

void Reviews::review() {
  if (!credit_.is_available() && expiry().value_or(Time::max()) > books_.now) return;
  const auto effort = [&] { return books_.placer.effort() + backlog_.effort() + quota_.effort(); };
  const std::int64_t before = effort();
  nodes_.clear();
  quota_.clear();
  if (books_.accounts.has_limits()) hold_quota_under_caps();
  choose_senior();
  reserve_in_turn();
  credit_.spend(effort() - before, kSavings);
}

void Reviews::forget(const Ticket& ticket) {
  nodes_.forget(ticket);
  quota_.forget(ticket);
  if (senior_ && senior_->job == ticket.job) senior_.reset();
}

/// A queue that has its fair share still gets one job at a time this way, but a flood gets nothing.
bool Reviews::is_overdue(const Ticket& ticket) {
  return !ticket.elastic &&
         books_.waited(ticket.job) >=
             (moves_ ? kSeniorWaitWithMoves : kSeniorWait) * run_times_.long_wait(ticket.job) &&
         (!standings_.is_over_its_share(books_.jobs[ticket.job].queue) ||
          books_.after(-kStall * run_times_.typical()) >= run_times_.last_start(ticket.job));
}

bool Reviews::is_under_caps(const Ticket& ticket) const {
  const std::optional<Accounts::Limit> limit =
      books_.accounts.limit_on(books_.jobs[ticket.job].queue, books_.placer.size(ticket.demand));
  return !limit || !limit->queue;
}

void Reviews::hold_quota_under_caps() {
  backlog_.for_each_first(
      [&](const Ticket& ticket) {
        return is_overdue(ticket) || (!ticket.elastic && backlog_.has_priority(ticket));
      },
      [&](const Ticket& ticket) { quota_.offer_to_caps(ticket); });
}

void Reviews::choose_senior() {
  absl::erase_if(hopeless_, [&](const auto& entry) { return entry.second <= books_.now; });
  for (int i = 0; i < kMostConsidered; ++i) {
    senior_.reset();
    backlog_.for_each_first(
        [&](const Ticket& ticket) {
          return !hopeless_.contains(ticket.demand) && is_under_caps(ticket) && is_overdue(ticket);
        },
        [&](const Ticket& ticket) {
          if (!senior_ || ticket.number < senior_->number) senior_ = ticket;
        });
    // Quota is settled first, since a job's own fence would hide its nodes from that search.
    if (i == 0) {
      if (senior_) quota_.offer_to_cluster(*senior_);
      quota_.settle();
    }
    if (!senior_ || nodes_.reserve(*senior_, Claim::kSenior)) return;
    hopeless_[senior_->demand] = books_.after(kHopelessFor * run_times_.typical());
  }
  senior_.reset();
}

void Reviews::reserve_in_turn() {
  const auto may_reserve = [&](const Ticket& ticket) {
    return !ticket.elastic && is_under_caps(ticket) &&
           !standings_.is_over_its_share(books_.jobs[ticket.job].queue);
  };
  const std::size_t most = moves_ ? kMostReservationsWithMoves : kMostReservations;
  backlog_.begin_pass();
  for (int i = 0; i < kMostConsidered && nodes_.count() < most; ++i) {
    const std::optional<Ticket> ticket = backlog_.first(kAllSizes, may_reserve);
    // A small job takes the first GPU to come free, so nothing behind it is held back by size
    // alone.
    if (!ticket || books_.size(ticket->job).gpus <= kWholeGpu) return;
    backlog_.pass_over(*ticket);
    if (nodes_.is_held_for(ticket->job)) continue;
    const bool is_privileged =
        backlog_.has_priority(*ticket) || standings_.is_privileged(books_.jobs[ticket->job].queue);
    nodes_.reserve(*ticket, is_privileged ? Claim::kPrivileged : Claim::kOrdinary);
  }
}

}  // namespace berth::fair
