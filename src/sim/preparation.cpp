#include "berth/sim/preparation.hpp"

#include <algorithm>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "berth/sim/simulation.hpp"

namespace berth {

std::vector<PastDemand> past_demands(const Workload* history) {
  if (!history) return {};
  std::vector<PastDemand> past;
  past.reserve(history->demands.size());
  for (const Demand& demand : history->demands) past.push_back({&demand});
  for (const TraceJob& job : history->jobs) ++past[job.demand].jobs;
  return past;
}

void recall_history(Scheduler& scheduler, const Cluster& cluster, const Workload& history,
                    const Queues& queues) {
  absl::flat_hash_map<std::string, QueueId> by_name;
  for (const QueueId id : queues.ids()) by_name.emplace(queues[id].name, id);
  const std::vector<Share> volumes = gpu_volumes(cluster, history);
  for (const TraceJob& job : history.jobs) {
    const auto queue = by_name.find(history.queues[job.queue].name);
    if (queue == by_name.end() || !job.duration || job.service) continue;
    if (!history.runs_its_course(job)) continue;
    scheduler.recall(
        {queue->second, volumes[job.demand], job.time_limit, job.duration.value_or(Time{})});
  }
}

}  // namespace berth
