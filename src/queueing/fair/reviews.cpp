#include "berth/queueing/fair/reviews.hpp"

namespace berth::fair {
namespace {

/// A job is overdue after so many times `RunTimes::long_wait`.
constexpr double kSeniorWait = 0.5;
/// Moves gather room without draining it, so seniority and reservations are needed less.
constexpr double kSeniorWaitWithMoves = 1.5;
/// The jobs that seniority starts above a queue's fair share come to at most so many times that
/// share.
constexpr double kMostExtra = 3;
/// It starts none for a queue whose waiting jobs ask for more than this part of the cluster.
constexpr double kFlood = 1;
/// A job whose queue is kept from its fair share is privileged after so many typical run times.
constexpr double kOwedWait = 4;
/// A demand for which nothing could be cleared yields its seniority for so many typical run times.
constexpr double kHopelessFor = 0.25;

constexpr std::size_t kMostReservations = 2;
constexpr std::size_t kMostReservationsWithMoves = 1;
constexpr int kMostConsidered = 8;

/// What reviews may spend, as `Credit` counts it. Fewer reviews lengthen the worst waits.
constexpr double kEffortPerChange = 30;
constexpr double kEffortPerSecond = 1;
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
      holdouts_(books, run_times, drains_, backlog),
      nodes_(books, drains_, backlog),
      quota_(books, drains_, backlog),
      credit_(books, kEffortPerChange, kEffortPerSecond),
      extra_shares_(books.accounts.queues().size()) {}

bool Reviews::is_urgent() const {
  if (holdouts_.has_news()) return true;
  // On an idle cluster, whatever a hold awaited has ended, and no other change is coming.
  if (books_.accounts.total_used() == Quota{}) return nodes_.count() > 0 || !quota_.empty();
  return expiry().value_or(Time::max()) <= books_.now;
}

void Reviews::review() {
  if (!credit_.is_available() && !is_urgent()) return;
  const auto effort = [&] { return books_.placer.effort() + backlog_.effort() + quota_.effort(); };
  const std::int64_t before = effort();
  drains_.begin_review();
  nodes_.clear();
  quota_.clear();
  holdouts_.reserve(nodes_);
  if (books_.accounts.has_limits()) hold_quota_under_caps();
  choose_senior();
  // Quota is settled first, since a job's own fence would hide its nodes from that search.
  if (senior_) quota_.offer_to_cluster(*senior_);
  quota_.settle();
  reserve_for_privileged();
  reserve_for_senior();
  reserve_in_turn();
  credit_.spend(effort() - before, kSavings);
}

void Reviews::forget(const Ticket& ticket) {
  nodes_.forget(ticket);
  quota_.forget(ticket);
  holdouts_.forget(ticket);
  if (senior_ && senior_->job == ticket.job) senior_.reset();
}

void Reviews::on_start(JobId job) {
  drains_.on_start(job);
  if (!senior_ || senior_->job != job || !senior_is_extra_) return;
  extra_shares_[books_.jobs[job].queue] += extras_[job] = books_.share(job);
}

void Reviews::on_stop(JobId job) {
  if (const auto extra = extras_.extract(job))
    extra_shares_[books_.jobs[job].queue] -= extra.mapped();
}

double Reviews::overdue_after(JobId job) const {
  return (moves_ ? kSeniorWaitWithMoves : kSeniorWait) * run_times_.long_wait(job);
}

bool Reviews::is_overdue(const Ticket& ticket) {
  if (ticket.elastic || books_.waited(ticket.job) < overdue_after(ticket.job)) return false;
  const QueueId queue = books_.jobs[ticket.job].queue;
  if (!standings_.is_over_its_share(queue)) return true;
  // A queue whose long jobs fill its share would otherwise wait for them all. But the age of a
  // backlog that would fill the cluster says only that it is a flood.
  const double part = books_.accounts.dominant_share(books_.placer.size(ticket.demand));
  return standings_.asked(queue) <= kFlood &&
         extra_shares_[queue] + part <= kMostExtra * standings_.fair_share(queue);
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

bool Reviews::is_eligible(const Ticket& ticket) const {
  return !hopeless_.contains(ticket.demand) && is_under_caps(ticket);
}

void Reviews::choose_senior() {
  absl::erase_if(hopeless_, [&](const auto& entry) { return entry.second <= books_.now; });
  if (senior_ && is_eligible(*senior_)) return;
  senior_.reset();
  backlog_.for_each_first(
      [&](const Ticket& ticket) { return is_eligible(ticket) && is_overdue(ticket); },
      [&](const Ticket& ticket) {
        if (!senior_ || ticket.arrival() < senior_->arrival()) senior_ = ticket;
      });
  if (!senior_) return;
  senior_is_extra_ = standings_.is_over_its_share(books_.jobs[senior_->job].queue);
  overdue_since_ = books_.after(overdue_after(senior_->job) - books_.waited(senior_->job));
}

void Reviews::reserve_for_senior() {
  for (int i = 0; i < kMostConsidered && senior_; ++i) {
    const Ticket senior = *senior_;
    const Claim claim{Claim::Kind::kSenior, overdue_since_,
                      standings_.owed(books_.jobs[senior.job].queue)};
    if (nodes_.reserve(senior, claim)) return;
    hopeless_[senior.demand] = books_.after(kHopelessFor * run_times_.typical());
    choose_senior();
  }
}

std::optional<Claim> Reviews::privilege_of(const Ticket& ticket) {
  const Job& job = books_.jobs[ticket.job];
  const double owed = standings_.owed(job.queue);
  if (backlog_.has_priority(ticket) || standings_.is_privileged(job.queue) ||
      (owed > 0 && books_.waited(ticket.job) > kOwedWait * run_times_.typical())) {
    return Claim{Claim::Kind::kPrivileged, job.submitted, owed};
  }
  return std::nullopt;
}

std::optional<Ticket> Reviews::next_large_job() {
  const std::optional<Ticket> ticket = backlog_.first(kAllSizes, [&](const Ticket& next) {
    return !next.elastic && is_under_caps(next) &&
           !standings_.is_over_its_share(books_.jobs[next.job].queue);
  });
  // A small job takes the first GPU to come free, so size alone holds back nothing behind it.
  if (!ticket || books_.size(ticket->job).gpus <= kWholeGpu) return std::nullopt;
  backlog_.pass_over(*ticket);
  return ticket;
}

void Reviews::reserve_for_privileged() {
  backlog_.begin_pass();
  for (int i = 0; i < kMostConsidered && nodes_.count() < kMostReservations; ++i) {
    const std::optional<Ticket> ticket = next_large_job();
    const std::optional<Claim> claim = ticket ? privilege_of(*ticket) : std::nullopt;
    if (!ticket || !claim) return;
    nodes_.reserve(*ticket, *claim);
  }
}

void Reviews::reserve_in_turn() {
  const std::size_t most = moves_ ? kMostReservationsWithMoves : kMostReservations;
  backlog_.begin_pass();
  for (int i = 0; i < kMostConsidered && nodes_.count() < most; ++i) {
    const std::optional<Ticket> ticket = next_large_job();
    if (!ticket) return;
    // The more of the cluster that a job would idle, the longer it waits first.
    const double part = books_.share(ticket->job);
    const bool is_early =
        !moves_ && books_.waited(ticket->job) < part * run_times_.long_wait(ticket->job);
    if (!is_early) nodes_.reserve(*ticket, {});
  }
}

}  // namespace berth::fair
