#include "berth/queueing/scheduler.hpp"

#include <stdexcept>
#include <utility>

namespace berth {

bool Scheduler::submit(JobId job, DemandId demand, std::int32_t priority) {
  if (!placer_.admit(demand)) return false;
  Entry& entry = advance(job, Stage::kAbsent, Stage::kWaiting);
  entry.ticket = {priority, tickets_issued_++, job, demand};
  order_->add(entry.ticket);
  return true;
}

std::span<const JobId> Scheduler::decide() {
  proposed_.clear();
  order_->dispatch(std::exchange(room_freed_, false), proposed_);
  for (const JobId job : proposed_) advance(job, Stage::kWaiting, Stage::kProposed);
  return proposed_;
}

void Scheduler::confirm(JobId job) { advance(job, Stage::kProposed, Stage::kRunning); }

void Scheduler::reject(JobId job) {
  order_->add(advance(job, Stage::kProposed, Stage::kWaiting).ticket);
  placer_.retract(job);
  room_freed_ = true;
}

void Scheduler::adopt(JobId job) { advance(job, Stage::kAbsent, Stage::kRunning); }

void Scheduler::end(JobId job) {
  Entry& entry = jobs_.reach(job);
  switch (std::exchange(entry.stage, Stage::kAbsent)) {
    case Stage::kAbsent:
      return;
    case Stage::kWaiting:
      order_->remove(entry.ticket);
      return;
    case Stage::kProposed:
      placer_.retract(job);
      break;
    case Stage::kRunning:
      placer_.release(job);
      break;
  }
  room_freed_ = true;
}

Scheduler::Entry& Scheduler::advance(JobId job, Stage from, Stage to) {
  Entry& entry = jobs_.reach(job);
  if (entry.stage != from) throw std::logic_error("the driver reported a job's steps out of turn");
  entry.stage = to;
  return entry;
}

}  // namespace berth
