#include "berth/queueing/preemption.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace berth {
namespace {

/// Each attempt after the first has found one more queue with nothing left to give.
constexpr int kMostAttempts = 16;
/// Of one job, while none arrives or ends. Priorities and guarantees can beat each other in a
/// circle, and this brings it to rest.
constexpr int kMostEvictions = 3;

constexpr std::int64_t kEffortPerTicket = 2;

Retries::Key key_of(const Ticket& ticket, const Job& job) {
  return {ticket.demand, job.queue, ticket.priority};
}

}  // namespace

Preemptor::Preemptor(Books& books, const Preemption& rules)
    : books_(books),
      rules_(rules),
      retries_(books),
      running_(books.accounts.queues().size()),
      lowest_queue_priority_(
          std::ranges::min(books.accounts.queues(), {}, &Queue::priority).priority) {}

void Preemptor::count(JobId id, int change) {
  const Job& job = books_.jobs[id];
  if (!job.preemptible) return;
  if (job.ticket.elastic) running_members_ += change;
  auto& counts = running_[job.queue];
  counts[job.priority] += change;
  if (counts[job.priority] == 0) counts.erase(job.priority);
}

bool Preemptor::is_ready() {
  // Looking over the queue for claims is rationed too. A search that it leads to is not held back.
  if (tickets_seen_ > 0) retries_.spend(kEffortPerTicket * std::exchange(tickets_seen_, 0));
  return retries_.has_credit();
}

std::string_view Preemptor::verdict(const Ticket& ticket) const {
  if (!books_.jobs[ticket.job].preempts) return "its preemption policy is never to";
  return retries_.ripens(key_of(ticket, books_.jobs[ticket.job]))
             ? "some jobs in its way have yet to run their minimum time"
             : "the jobs that it may evict would not make room";
}

bool Preemptor::may_plan(const Ticket& ticket) {
  const Job& job = books_.jobs[ticket.job];
  // A family's first job does not speak for the others in this.
  if (ticket.elastic || (!job.preempts && ticket.demand == job.demand)) return false;
  ++tickets_seen_;
  const Queues& queues = books_.accounts.queues();
  const auto& counts = running_[job.queue];
  bool has_claim =
      (rules_.by_priority && !counts.empty() && counts.begin()->first < ticket.priority) ||
      (rules_.to_reclaim && running_members_ > 0);
  for (std::optional id = job.queue; id && !has_claim; id = queues[*id].parent) {
    has_claim = (rules_.by_priority && queues[*id].priority > lowest_queue_priority_) ||
                (rules_.to_reclaim && books_.accounts.is_short(*id));
  }
  return has_claim && retries_.is_due(key_of(ticket, job));
}

/// Whether the claimant's queue has the better right, where the two queues' lines part.
bool Preemptor::has_claim_on(const Claim& claim, const Job& victim) const {
  if (victim.queue == claim.job.queue) {
    return rules_.by_priority && victim.priority < claim.job.priority;
  }
  const Accounts& accounts = books_.accounts;
  const auto [ours, theirs] = accounts.rivals(claim.job.queue, victim.queue);
  if (std::ranges::count(claim.entitled, ours) > 0) return true;
  const Queue& our_queue = accounts.queues()[ours];
  const Queue& their_queue = accounts.queues()[theirs];
  if (rules_.by_priority && our_queue.priority > their_queue.priority) return true;
  // Elastic members only borrow, even where no queue has a guarantee.
  return rules_.to_reclaim && victim.gang && our_queue.priority >= their_queue.priority &&
         accounts.dominant_share(accounts.used(ours)) / our_queue.weight <
             accounts.dominant_share(accounts.used(theirs)) / their_queue.weight;
}

/// Another queue gives up only what it has borrowed, at every level up to where their lines part.
bool Preemptor::may_take_from(const Claim& claim, QueueId other) const {
  if (other == claim.job.queue) return true;
  const Accounts& accounts = books_.accounts;
  const QueueId top = accounts.rivals(claim.job.queue, other).second;
  for (QueueId id = other;; id = accounts.queues()[id].parent.value_or(top)) {
    if (!accounts.queues()[id].reclaimable || !accounts.borrows(id)) return false;
    if (id == top) return true;
  }
}

/// Fewer and smaller jobs first, and elastic members before any; then those of lower priority.
double Preemptor::cost_of(const Job& victim) const {
  constexpr double kElasticDiscount = 1e-3;
  const double bulk = 1 + in_gpus(books_.placer.size(victim.demand).gpus);
  // Priorities run to billions, and most are near zero.
  const auto worth_of = [](double priority) {
    const double rank = std::asinh(priority);
    return rank >= 0 ? 1 + rank : 1 / (1 - rank);
  };
  // A victim from a queue of higher priority would only evict another in turn.
  constexpr double kQueuePower = 8;
  const Queues& queues = books_.accounts.queues();
  double queue_priority = 0;
  for (std::optional id = victim.queue; id; id = queues[*id].parent)
    queue_priority += queues[*id].priority;
  const double worth = worth_of(victim.priority) * std::pow(worth_of(queue_priority), kQueuePower);
  if (victim.is_ending) return kElasticDiscount * kElasticDiscount;
  return bulk * worth * (victim.gang ? kElasticDiscount : 1);
}

std::optional<double> Preemptor::price(Claim& claim, JobId id) const {
  const Job& victim = books_.jobs[id];
  if (victim.stage != Stage::kRunning || !victim.preemptible || !has_claim_on(claim, victim) ||
      !may_take_from(claim, victim.queue) ||
      (claim.spent.contains(victim.queue) && !claim.justified.contains(id))) {
    return std::nullopt;
  }
  if (const auto past = evictions_.find(id);
      past != evictions_.end() && past->second >= kMostEvictions) {
    return std::nullopt;
  }
  // A gang may go only if all its members may, since any of them may then be evicted without it.
  double total = cost_of(victim);
  Time settled = victim.is_ending ? books_.now - rules_.min_run_time : victim.settled;
  for (const JobId member_id : victim.members) {
    const Job& member = books_.jobs[member_id];
    if (member.stage <= Stage::kWaiting) continue;
    if (member.stage != Stage::kRunning || !member.preemptible) return std::nullopt;
    total += in_gpus(books_.size(member_id).gpus);
    settled = std::max(settled, member.settled);
  }
  if (const Time ripens = settled + rules_.min_run_time; ripens > books_.now) {
    claim.ripens = sooner(claim.ripens, ripens);
    return std::nullopt;
  }
  return total;
}

std::optional<std::vector<JobId>> Preemptor::plan(const Ticket& ticket, Site open) {
  const auto effort = [&] { return books_.placer.effort() + own_effort_; };
  const std::int64_t before = effort();
  Claim claim{books_.jobs[ticket.job], books_.size(ticket.job), open};
  const Accounts& accounts = books_.accounts;
  for (std::optional id = claim.job.queue; id && rules_.to_reclaim;
       id = accounts.queues()[*id].parent) {
    if (accounts.is_entitled_to(*id, claim.size)) claim.entitled.push_back(*id);
  }
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const std::size_t spent = claim.spent.size();
    if (auto victims = search(claim, ticket.job)) {
      for (const JobId victim : *victims) ++evictions_[victim];
      retries_.spend(effort() - before);
      return victims;
    }
    if (claim.spent.size() == spent) break;
  }
  retries_.failed(key_of(ticket, claim.job), effort() - before, claim.ripens);
  return std::nullopt;
}

std::optional<std::vector<JobId>> Preemptor::search(Claim& claim, JobId job) {
  std::optional<Clearing> clearing = books_.placer.find_clearing(
      claim.job.demand, claim.open, [&](JobId victim) { return price(claim, victim); });
  if (!clearing) return std::nullopt;

  // For a guarantee the smallest go first, so that as many as possible go while their queues are
  // still borrowing. For a priority the largest do, so that no victim could reclaim its room.
  const double sign = claim.entitled.empty() ? -1 : 1;
  std::ranges::sort(clearing->leavers, {}, [&](JobId victim) {
    return std::tuple(!books_.jobs[victim].gang, sign * books_.share(victim), victim);
  });
  Rehearsal rehearsal(books_);
  for (const JobId victim : clearing->leavers) {
    if (evict(claim, victim, rehearsal)) continue;
    claim.spent.insert(books_.jobs[victim].queue);
    claim.justified.insert(rehearsal.lifted().begin(), rehearsal.lifted().end());
    return std::nullopt;
  }
  if (!make_quota(claim, rehearsal) || !suffices(claim)) return std::nullopt;
  spare_the_needless(claim, rehearsal);
  if (!rehearsal.promise(job, claim.job.demand, claim.open)) return std::nullopt;
  return rehearsal.commit();
}

/// Lifts a job's members and then the job; or nothing, if on the way its queue has given all that
/// it borrowed.
bool Preemptor::evict(Claim& claim, JobId victim, Rehearsal& rehearsal) const {
  if (rehearsal.is_lifted(victim)) return true;
  const Job& job = books_.jobs[victim];
  const std::size_t before = rehearsal.lifted().size();
  for (const JobId member : job.members) {
    if (books_.jobs[member].stage == Stage::kRunning && !rehearsal.is_lifted(member)) {
      rehearsal.lift(member);
    }
  }
  if (may_take_from(claim, job.queue)) {
    rehearsal.lift(victim);
    return true;
  }
  while (rehearsal.lifted().size() > before) {
    // It may yet go without its gang.
    claim.justified.insert(rehearsal.lifted().back());
    rehearsal.put_back(rehearsal.lifted().back());
  }
  return false;
}

/// Room is not enough for a job whose queue is at a limit. Evicts more, the cheapest first.
bool Preemptor::make_quota(Claim& claim, Rehearsal& rehearsal) {
  const auto is_allowed = [&] { return books_.accounts.allows(claim.job.queue, claim.size); };
  if (is_allowed()) return true;
  std::vector<std::pair<double, JobId>> candidates;
  for (const JobId id : books_.jobs.ids()) {
    if (const std::optional<double> cost = price(claim, id)) candidates.emplace_back(*cost, id);
  }
  own_effort_ += std::ssize(books_.jobs);
  std::ranges::sort(candidates);
  const Accounts& accounts = books_.accounts;
  for (const auto& [cost, victim] : candidates) {
    const std::optional<Accounts::Limit> limit = accounts.limit_on(claim.job.queue, claim.size);
    if (!limit) return true;
    std::optional above = books_.jobs[victim].queue;
    while (above && above != limit->queue) above = accounts.queues()[*above].parent;
    if (above == limit->queue) evict(claim, victim, rehearsal);
  }
  return is_allowed();
}

bool Preemptor::suffices(const Claim& claim) const {
  return books_.accounts.allows(claim.job.queue, claim.size) &&
         books_.placer.fits(claim.job.demand, claim.open);
}

/// Tries to put each victim back, the dearest first. A member cannot stay without its gang, so
/// gangs come before members.
void Preemptor::spare_the_needless(const Claim& claim, Rehearsal& rehearsal) const {
  std::vector<JobId> victims = rehearsal.lifted();
  std::ranges::sort(victims, {}, [&](JobId id) {
    const Job& victim = books_.jobs[id];
    return std::tuple(victim.gang.has_value(), -cost_of(victim), id);
  });
  for (const JobId victim : victims) {
    const std::optional<JobId> gang = books_.jobs[victim].gang;
    if (gang && rehearsal.is_lifted(*gang)) continue;
    rehearsal.put_back(victim);
    if (!suffices(claim)) rehearsal.lift(victim);
  }
}

}  // namespace berth
