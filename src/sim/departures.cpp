#include "berth/sim/departures.hpp"

#include <algorithm>
#include <cmath>

namespace berth {

void Departures::add(JobId job, std::optional<Time> work) {
  jobs_.reach(job) = {};
  if (work) jobs_[job].left = static_cast<double>(work->count());
}

void Departures::set_pace(JobId id, Time now, double pace) {
  Progress& job = jobs_[id];
  if (!job.left) return;
  if (job.pace > 0) {
    job.left = std::max(0.0, *job.left - job.pace * static_cast<double>((now - job.since).count()));
  }
  job.pace = pace;
  job.since = now;
  job.finish.reset();
  if (pace == 0) return;
  job.finish = now + Time(std::llround(*job.left / pace));
  heap_.emplace(*job.finish, id);
}

void Departures::lengthen(JobId id, Time more) {
  if (std::optional<double>& left = jobs_[id].left) *left += static_cast<double>(more.count());
}

std::optional<std::pair<Time, JobId>> Departures::next() {
  while (!heap_.empty() && jobs_[heap_.top().second].finish != heap_.top().first) heap_.pop();
  return heap_.empty() ? std::nullopt : std::optional(heap_.top());
}

}  // namespace berth
