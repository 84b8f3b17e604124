// What a chronicle tells its recording of a run.

#include <algorithm>
#include <utility>

#include "berth/kube/record/chronicle.hpp"

namespace berth::kube {
namespace {

/// A gang that runs with fewer pods than its minimum is given so long to get the rest, as
/// scheduler-plugins gives it.
constexpr Time kPatienceForGang = std::chrono::minutes(1);

bool has_run_out(const std::vector<Sighting*>& members) {
  return std::ranges::all_of(members, [](const Sighting* it) { return it->ended.has_value(); });
}

/// What is known already stands, since the pods that it was known from may be gone.
RecordedJob merged_job(RecordedJob known, RecordedJob fresh, bool is_sure) {
  const bool starts = fresh.started && !known.started;
  const int growth = fresh.workers() - known.workers();
  fresh.submitted = known.submitted;
  if (is_sure && (known.started ? fresh.started && growth > 0 : starts || growth >= 0)) {
    if (known.started) fresh.started = known.started;
    return fresh;
  }
  if (starts) known.started = fresh.started;
  if (fresh.workers() >= known.workers()) known.movable = fresh.movable;
  return known;
}

}  // namespace

/// With how many of its pods the run counts as submitted, and as started. Nothing until it does.
std::optional<int> Chronicle::least_of(const std::string& name, const Run& run) {
  if (!run.is_gang) return 1;
  const auto pods = static_cast<int>(run.members.size());
  const std::optional<int> stated = minimum_of(run.members);
  if (stated && pods >= *stated) return stated;

  Time first_bound = Time::max();
  for (const Sighting* member : run.members) {
    first_bound = std::min(first_bound, member->bound.value_or(Time::max()));
  }
  if (first_bound == Time::max()) return std::nullopt;
  if (!stated) {
    // Its group cannot be read. The pods that there were at its start must have been enough.
    const auto was_there = [&](const Sighting* it) { return it->submitted <= first_bound; };
    return std::max(static_cast<int>(std::ranges::count_if(run.members, was_there)), 1);
  }
  if (is_beginning_ || has_run_out(run.members) || now_ >= first_bound + kPatienceForGang) {
    return pods;
  }
  short_[name] = std::chrono::ceil<std::chrono::seconds>(first_bound + kPatienceForGang);
  return std::nullopt;
}

/// But for its name, state, end and ids. Nothing while it is no job yet.
std::optional<RecordedJob> Chronicle::latest_of(const std::string& name, const Run& run) {
  const auto open = recording_.jobs().open().find(name);
  std::optional<RecordedJob> known;
  if (open != recording_.jobs().open().end()) known = open->second.job;
  const std::optional<int> least = run.members.empty() ? std::nullopt : least_of(name, run);
  if (!least) return known;

  const std::vector<const Sighting*> members(run.members.begin(), run.members.end());
  RecordedJob fresh =
      job_of(members, *least, portraitist_->terrain(), mirror_, recording_.nodes(), now_);
  if (run.admission) fresh.submitted = std::min(fresh.submitted, run.admission->second);
  const auto is_sure = [](const Sighting* it) { return it->likeness && it->likeness->is_sure; };
  if (!known) return fresh;
  return merged_job(*std::move(known), std::move(fresh), std::ranges::all_of(members, is_sure));
}

void Chronicle::close(RecordedJob& job, const Run& run) const {
  using enum RecordedJob::State;
  Time ended = std::max(
      {job.started.value_or(job.submitted), run.lost.value_or(Time{}), recording_.began()});
  job.state = run.lost ? kVanished : kFinished;
  for (const Sighting* member : run.members) {
    ended = std::max(ended, member->ended.value_or(ended));
    job.state = std::max(job.state, member->end);
  }
  job.ended = ended;
  if (!job.started && job.state != kVanished) job.state = kCancelled;
  if (!job.started && run.members.empty() && !run.lost) job.state = kOutside;
}

void Chronicle::tell(const std::string& name) {
  short_.erase(name);
  Run& run = runs_.at(name);
  const bool is_over = has_run_out(run.members);
  if (std::optional<RecordedJob> job = latest_of(name, run)) {
    job->name = name;
    if (job->started) job->submitted = std::min(job->submitted, *job->started);
    job->state = job->started ? RecordedJob::State::kRunning : RecordedJob::State::kWaiting;
    job->ids.clear();
    for (const Sighting* member : run.members) job->ids.push_back(member->pod().meta.uid);
    if (run.admission) job->ids.push_back(kGroupMark + run.admission->first);
    if (is_over) close(*job, run);
    recording_.jobs().put(*std::move(job));
  }
  run.lost.reset();
  if (!is_over) return;
  for (Sighting* member : run.members) {
    member->job.clear();
    member->is_spent = true;
  }
  runs_.erase(name);
}

}  // namespace berth::kube
