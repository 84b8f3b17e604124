// The scheduler's plans: running jobs leave, and then the job that they made way for starts. Its
// room, and that of each job that moves, is promised throughout, so nothing else can take it.

#include <algorithm>
#include <utility>

#include "berth/queueing/defrag.hpp"
#include "berth/queueing/preemption.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth {

void Scheduler::set_movable(JobId id, bool movable) {
  // A search for moves that has failed may now succeed.
  if (!std::exchange(books_.jobs[id].movable, movable) && movable) ++books_.changes;
}

OrderLessons Scheduler::save() const {
  OrderLessons lessons = order_->save();
  if (defragmenter_) lessons.moves = defragmenter_->recent();
  return lessons;
}

void Scheduler::restore(const OrderLessons& lessons) {
  order_->restore(lessons);
  if (defragmenter_) defragmenter_->restore(lessons.moves);
}

bool Scheduler::may_move(const Ticket& ticket, Access access) {
  return defragmenter_ && !ticket.elastic && books_.jobs[ticket.job].displaces &&
         defragmenter_->may_plan(ticket.demand, access);
}

bool Scheduler::try_moves(const Ticket& ticket, Access access) {
  if (!may_move(ticket, access)) return false;
  std::optional<std::vector<JobId>> movers = defragmenter_->plan(ticket.job, ticket.demand, access);
  if (!movers) return false;
  begin_plan(ticket.job, *std::move(movers), Decision::Kind::kMove);
  return true;
}

bool Scheduler::try_evictions(const Ticket& ticket, Access access) {
  if (!preemptor_ || !preemptor_->may_plan(ticket)) return false;
  std::optional<std::vector<JobId>> victims = preemptor_->plan(ticket, access.open);
  if (!victims) return false;
  begin_plan(ticket.job, *std::move(victims), Decision::Kind::kEvict);
  return true;
}

void Scheduler::begin_plan(JobId claimant, std::vector<JobId> leavers, Decision::Kind kind) {
  if (leavers.empty() && claimant != token_) {
    propose(claimant);
    return;
  }
  books_.jobs[claimant].stage = Stage::kPromised;
  books_.jobs[claimant].makes_way_for = claimant;
  for (const JobId id : leavers) {
    Job& job = step(id, Stage::kRunning, Stage::kLeaving);
    job.makes_way_for = claimant;
    job.is_moving = kind == Decision::Kind::kMove;
    if (job.is_moving) job.moved = books_.now;
    books_.accounts.add_leaving(job.queue, books_.size(id));
    decisions_.push_back({kind, id});
  }
  const std::size_t count = leavers.size();
  const std::optional<Time> timeout = setbacks_.plan_timeout;
  plans_[claimant] = {std::move(leavers), count,
                      timeout ? std::optional(books_.now + *timeout) : std::nullopt};
}

std::optional<JobId> Scheduler::claimant_of(JobId leaver) const {
  if (index_of(leaver) >= books_.jobs.size()) return std::nullopt;
  const std::optional<JobId> claimant = books_.jobs[leaver].makes_way_for;
  return claimant == leaver ? std::nullopt : claimant;
}

/// The job, which was leaving, no longer holds its room.
void Scheduler::leave(JobId id) {
  const Job& job = books_.jobs[id];
  books_.placer.release(id);
  books_.accounts.add_leaving(job.queue, Quota{} - books_.size(id));
  make_whole(id);
  if (job.makes_way_for) --plans_.at(*job.makes_way_for).still_running;
  room_freed_ = true;
}

void Scheduler::stopped(JobId id) {
  Job& job = step(id, Stage::kLeaving, Stage::kPromised);
  leave(id);
  drop_replacements(id);
  if (job.is_moving) return;
  if (job.makes_way_for) std::erase(plans_.at(*job.makes_way_for).leavers, id);
  job.makes_way_for.reset();
  refund(id, false);
  enqueue(id);
}

/// A claimant need not wait for its victims once it has room elsewhere. They go on leaving.
void Scheduler::drop_needless_plans() {
  if (!room_freed_) return;
  for (const auto& [claimant, plan] : plans_) {
    const auto is_moving = [&](JobId leaver) { return books_.jobs[leaver].is_moving; };
    if (plan.still_running == 0 || claimant == token_ ||
        std::ranges::any_of(plan.leavers, is_moving)) {
      continue;
    }
    const Job& job = books_.jobs[claimant];
    const Quota size = books_.size(claimant);
    books_.accounts.charge(job.queue, Quota{} - size);
    const bool is_allowed = books_.accounts.allows(job.queue, size);
    books_.accounts.charge(job.queue, size);
    if (!is_allowed || !books_.placer.fits(job.demand, {})) continue;
    // One at a time, as others may have an eye on the same room.
    hurry(claimant);
    cancel_plan(hurried_.back());
    return;
  }
}

void Scheduler::carry_out_plans() {
  absl::erase_if(plans_, [&](const auto& entry) {
    const auto& [claimant, plan] = entry;
    if (plan.still_running > 0) return false;
    for (const JobId mover : plan.leavers) {
      books_.jobs[mover].makes_way_for.reset();
      keep_promise(mover);
    }
    books_.jobs[claimant].makes_way_for.reset();
    if (claimant == token_) {
      books_.placer.revoke(claimant);
    } else {
      keep_promise(claimant);
    }
    return true;
  });
}

/// If the job can no longer take its room, it waits again.
void Scheduler::keep_promise(JobId id) {
  if (books_.placer.promise_holds(id)) {
    propose(id);
    return;
  }
  books_.placer.revoke(id);
  refund(id, false);
  enqueue(id);
}

/// Each promise may rest on any of the jobs' leaving, so all are void. Whoever has stopped, or
/// still does, waits again.
void Scheduler::cancel_plan(JobId claimant) {
  std::vector<JobId> party = std::move(plans_.at(claimant).leavers);
  plans_.erase(claimant);
  party.push_back(claimant);
  room_freed_ = true;
  for (const JobId id : party) {
    Job& job = books_.jobs[id];
    books_.placer.revoke(id);
    job.makes_way_for.reset();
    job.is_moving = false;
    if (job.stage != Stage::kPromised || id == token_) continue;
    refund(id, false);
    enqueue(id);
  }
}

void Scheduler::keep_room_for(std::vector<DemandId> demands, JobId token) {
  wanted_room_ = std::move(demands);
  token_ = token;
  books_.jobs.reach(token);
}

void Scheduler::keep_room() {
  if (!defragmenter_ || !token_) return;
  const JobId token = *token_;
  const auto lacking = std::ranges::partition_point(
      wanted_room_, [&](DemandId demand) { return books_.placer.has_room(demand, {}); });
  if (lacking == wanted_room_.end() || !defragmenter_->may_plan(*lacking, {})) return;
  std::optional<std::vector<JobId>> movers = defragmenter_->plan(token, *lacking, {});
  if (!movers) return;
  begin_plan(token, *std::move(movers), Decision::Kind::kMove);
}

}  // namespace berth
