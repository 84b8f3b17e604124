// The scheduler's timers: for starts that the driver rejected, and for jobs that do not stop.

#include <algorithm>

#include "berth/queueing/pacing.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth {

Time Setbacks::rest_after(int earlier_failures) const {
  // Beyond any longest rest, and far from overflow.
  constexpr int kMostDoublings = 24;
  return std::min(first_rest * (std::int64_t{1} << std::min(earlier_failures, kMostDoublings)),
                  longest_rest);
}

void Scheduler::rest(JobId id) {
  Job& job = books_.jobs[id];
  const Time span = setbacks_.rest_after(job.rejections++);
  if (span <= Time{}) {
    enqueue(id);
    return;
  }
  job.stage = Stage::kResting;
  job.rests_until = books_.now + span;
  resting_.emplace(job.rests_until, id);
}

void Scheduler::outlast_setbacks() {
  while (!resting_.empty() && resting_.begin()->first <= books_.now) {
    enqueue(resting_.begin()->second);
    resting_.erase(resting_.begin());
  }
  // The jobs that have not stopped are still leaving, so the next plan does not count on them.
  std::vector<JobId> overdue;
  for (const auto& [claimant, plan] : plans_) {
    if (plan.still_running > 0 && plan.deadline.value_or(Time::max()) <= books_.now) {
      overdue.push_back(claimant);
    }
  }
  for (const JobId claimant : overdue) cancel_plan(claimant);
}

std::optional<Time> Scheduler::setback_alarm() const {
  std::optional<Time> alarm;
  if (!resting_.empty()) alarm = resting_.begin()->first;
  for (const auto& [claimant, plan] : plans_) alarm = sooner(alarm, plan.deadline);
  return alarm;
}

}  // namespace berth
