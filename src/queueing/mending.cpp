// Running gangs that lose workers and gain replacements.

#include <stdexcept>

#include "berth/queueing/scheduler.hpp"

namespace berth {
namespace {

void expect_running(const Job& job) {
  if (job.stage != Stage::kRunning && job.stage != Stage::kLeaving) {
    throw std::logic_error("the driver changed the workers of a job that is not running");
  }
}

}  // namespace

void Scheduler::lose_worker(JobId id, std::size_t rank) {
  expect_running(books_.jobs.reach(id));
  change_lost(id, books_.placer.release_worker(id, rank));
  ++books_.jobs[id].missing;
  ++books_.changes;
  room_freed_ = true;
}

bool Scheduler::submit_replacement(JobId id, DemandId demand, JobId gang) {
  expect_running(books_.jobs.reach(gang));
  const Job& owner = books_.jobs[gang];
  Job& job = enter(id,
                   {.demand = demand,
                    .priority = owner.priority,
                    .queue = owner.queue,
                    .gang = gang,
                    .since = owner.submitted,
                    .preempts = owner.preempts},
                   Stage::kAbsent);
  job.ticket.elastic = false;
  job.is_replacement = true;
  return file(id);
}

void Scheduler::change_lost(JobId id, const Quota& more) {
  Job& job = books_.jobs[id];
  job.lost = job.lost + more;
  books_.accounts.charge(job.queue, Quota{} - more);
  if (job.stage == Stage::kLeaving) books_.accounts.add_leaving(job.queue, Quota{} - more);
  order_->on_resize(id);
}

/// For a job that no longer holds its seats: it is charged for its demand again.
void Scheduler::make_whole(JobId id) {
  Job& job = books_.jobs[id];
  if (job.lost != Quota{}) books_.accounts.charge(job.queue, job.lost);
  job.lost = {};
  job.missing = 0;
}

void Scheduler::join_gang(JobId id) {
  Job& job = books_.jobs[id];
  // Without a gang it runs on as any member does, until the driver ends it.
  if (!job.gang) return;
  const JobId gang = *job.gang;
  books_.jobs[gang].missing -= books_.placer.absorb(gang, id);
  refund(id, false);
  change_lost(gang, Quota{} - books_.size(id));
  std::erase(books_.jobs[gang].members, id);
  job.stage = Stage::kAbsent;
}

void Scheduler::drop_replacements(JobId gang) {
  // A copy, since each that ends is taken off the list.
  const std::vector<JobId> members = books_.jobs[gang].members;
  for (const JobId member : members) {
    if (books_.jobs[member].is_replacement) end(member, Ending::kWithdrawn);
  }
}

}  // namespace berth
