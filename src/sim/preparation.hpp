#pragma once

// What a simulation tells the engine before the first job arrives.

#include <vector>

#include "berth/placement/node_placer.hpp"
#include "berth/queueing/scheduler.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// For the policy. The result points into `history`, which may be null.
std::vector<PastDemand> past_demands(const Workload* history);

/// For the order: the run times of the history's jobs whose queues are among `queues`.
void recall_history(Scheduler& scheduler, const Cluster& cluster, const Workload& history,
                    const Queues& queues);

}  // namespace berth
