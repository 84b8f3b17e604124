#include "berth/queueing/fair/drains.hpp"

#include <algorithm>
#include <cmath>

#include "berth/queueing/pacing.hpp"

namespace berth::fair {
namespace {

/// Of the time until the room drains, the part that backfill may take from a stronger claim.
constexpr double kStrictBackfill = 0.8;
/// That part is halved when the job has waited so many times `RunTimes::long_wait`.
constexpr double kBackfillHalves = 1;
/// It falls no lower, or a node could idle for days behind one long job.
constexpr double kLeastBackfill = 0.2;

}  // namespace

std::optional<double> Drains::price(JobId running) const {
  const auto [until, rest_until] = patience_[running];
  if (books_.jobs[running].stage == Stage::kLeaving ||
      (until <= books_.now && books_.now < rest_until) || run_times_.may_not_end(running)) {
    return std::nullopt;
  }
  // Above the first power, so that in a sum the job that ends last counts most.
  const double left = run_times_.outlook(running);
  return left * std::sqrt(left);
}

Drain Drains::await(std::span<const JobId> leavers, JobId job, Claim claim) {
  const double waited = books_.waited(job);
  Drain drain{books_.now};
  for (const JobId leaver : leavers) {
    const double left = run_times_.outlook(leaver);
    drain.allowance = std::max(drain.allowance, left);
    if (run_times_.limit_left(leaver)) drain.sure = std::max(drain.sure, left);

    // Patience grows with the wait, so a job that does end is in time outlasted.
    const double seconds = 2 * left + std::max(waited, run_times_.typical());
    Patience& patience = patience_[leaver];
    if (patience.rest_until <= books_.now) {
      patience = {books_.after(seconds), books_.after(1.5 * seconds)};
    }
    drain.expiry = sooner(drain.expiry, patience.until);
  }
  if (claim != Claim::kOrdinary) {
    const double lateness = waited / (kBackfillHalves * run_times_.long_wait(job));
    drain.allowance *= std::max(kLeastBackfill, kStrictBackfill / (1 + lateness * lateness));
  }
  return drain;
}

bool Drains::has_time_for(const Drain& drain, JobId job) const {
  const double passed = in_seconds(books_.now - drain.since);
  return passed + run_times_.outlook(job) <= drain.allowance ||
         passed + run_times_.limit_left(job).value_or(HUGE_VAL) <= drain.sure;
}

}  // namespace berth::fair
