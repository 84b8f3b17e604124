#include "berth/queueing/fair/drains.hpp"

#include <algorithm>
#include <cmath>

#include "berth/queueing/pacing.hpp"

namespace berth::fair {
namespace {

/// This part of the time until the jobs that came before the claim end is always open to backfill,
/// or a node could idle for days behind one long job.
constexpr double kLeastBackfill = 0.2;
/// A job that is already awaited is priced at this part. A drain that went wherever the jobs are
/// youngest, and so thought shortest, would never finish.
constexpr double kLoyalty = 0.35;

}  // namespace

std::optional<double> Drains::price(JobId running) const {
  if (books_.jobs[running].stage == Stage::kForeign) return std::nullopt;
  const auto [until, rest_until, awaited_until] = patience_[running];
  if (books_.jobs[running].stage == Stage::kLeaving ||
      (until <= books_.now && books_.now < rest_until) || run_times_.may_not_end(running)) {
    return std::nullopt;
  }
  // Above the first power, so that in a sum the job that ends last counts most.
  const double left = run_times_.outlook(running);
  return left * std::sqrt(left) * (awaited_until == review_ ? kLoyalty : 1);
}

Drain Drains::await(std::span<const JobId> leavers, JobId job, Claim claim) {
  const double waited = books_.waited(job);
  Drain drain{books_.now};
  double longest = 0;
  double longest_of_old = 0;
  for (const JobId leaver : leavers) {
    const double left = run_times_.outlook(leaver);
    longest = std::max(longest, left);
    if (books_.jobs[leaver].settled < claim.since) longest_of_old = std::max(longest_of_old, left);
    if (run_times_.limit_left(leaver)) drain.sure = std::max(drain.sure, left);

    // Patience grows with the wait, so a job that does end is in time outlasted.
    const double seconds = 2 * left + std::max(waited, run_times_.typical());
    Patience& patience = patience_[leaver];
    if (patience.rest_until <= books_.now) {
      patience = {books_.after(seconds), books_.after(1.5 * seconds)};
    }
    if (claim.kind != Claim::Kind::kOrdinary) patience.awaited_until = review_ + 1;
    drain.expiry = sooner(drain.expiry, patience.until);
  }
  drain.allowance = kLeastBackfill * longest_of_old;
  if (claim.kind == Claim::Kind::kOrdinary) {
    drain.allowance = longest;
  } else if (claim.kind == Claim::Kind::kSenior) {
    // It is halved after a time between the typical run time and a long wait, and goes on to
    // nothing.
    const double late = in_seconds(books_.now - claim.since) /
                        std::sqrt(run_times_.typical() * run_times_.long_wait(job));
    drain.allowance = std::max(drain.allowance, longest / (1 + late * late));
  }
  return drain;
}

bool Drains::has_time_for(const Drain& drain, JobId job) const {
  const double passed = in_seconds(books_.now - drain.since);
  return passed + run_times_.outlook(job) <= drain.allowance ||
         passed + run_times_.limit_left(job).value_or(HUGE_VAL) <= drain.sure;
}

}  // namespace berth::fair
