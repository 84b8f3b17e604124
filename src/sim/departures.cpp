#include "berth/sim/departures.hpp"

#include <algorithm>
#include <cmath>

namespace berth {

void Departures::add(JobId job, std::optional<Time> work) {
  jobs_.reach(job) = {};
  if (work) jobs_[job].left = static_cast<double>(work->count());
}

void Departures::set_pace(JobId id, Time now, const Pace& pace) {
  Progress& job = jobs_[id];
  if (!job.left) return;
  if (job.pace.workers > 0) {
    const double spent = job.pace.workers * static_cast<double>((now - job.since).count());
    const double restarting = std::min(job.restart, spent);
    const double lost = (spent - restarting) * (1 - 1 / job.pace.stretch);
    job.restart -= restarting;
    job.left = std::max(0.0, *job.left - (spent - lost));
    gpu_seconds_lost_ += job.pace.gpus * lost / job.pace.workers * in_seconds(Time(1));
  }
  job.pace = pace;
  job.since = now;
  job.finish.reset();
  if (pace.workers == 0) return;
  const double delay = (*job.left - job.restart) * (pace.stretch - 1);
  job.finish = now + Time(std::llround((*job.left + delay) / pace.workers));
  heap_.emplace(*job.finish, id);
}

void Departures::lengthen(JobId id, Time more) {
  Progress& job = jobs_[id];
  if (!job.left) return;
  *job.left += static_cast<double>(more.count());
  job.restart += static_cast<double>(more.count());
}

std::optional<std::pair<Time, JobId>> Departures::next() {
  while (!heap_.empty() && jobs_[heap_.top().second].finish != heap_.top().first) heap_.pop();
  return heap_.empty() ? std::nullopt : std::optional(heap_.top());
}

}  // namespace berth
