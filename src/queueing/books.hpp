#pragma once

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

  Quota size(JobId job) const { return placer.size(jobs[job].demand); }
};

}  // namespace berth
