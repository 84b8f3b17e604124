#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "berth/placement/placer.hpp"
#include "berth/queueing/accounts.hpp"
#include "berth/queueing/job.hpp"

namespace berth {

/// The facts that the parts of the scheduler share. Only the scheduler changes a job's stage.
struct Books {
  Placer& placer;
  Accounts accounts;
  IdVector<JobId, Job> jobs{};
  /// As the driver last gave it.
  Time now{};
  /// Counts the starts and stops so far. While it stands, a search that has failed would again.
  std::int64_t changes = 0;

  Quota size(JobId job) const { return placer.size(jobs[job].demand) - jobs[job].lost; }
  /// The largest part of any of the cluster's resources that the job takes.
  double share(JobId job) const { return accounts.dominant_share(size(job)); }
  /// In seconds, since it was submitted.
  double waited(JobId job) const { return in_seconds(now - jobs[job].submitted); }
  /// So many seconds from now, rounded up, and within a century.
  Time after(double seconds) const {
    constexpr double kCentury = 3e9;
    return now +
           std::chrono::seconds(std::llround(std::ceil(std::clamp(seconds, -kCentury, kCentury))));
  }
};

}  // namespace berth
