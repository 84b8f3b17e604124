#include "berth/sim/present.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/sim/reshape.hpp"

namespace berth {
namespace {

std::optional<Time> presumed_duration(const Snapshot& snapshot, const Snapshot::Job& job,
                                      const Presumptions& presumed) {
  const auto has_gpus = [](const Role& role) {
    return role.request.gpus > 0 || role.request.devices;
  };
  if (!presumed.remaining || std::ranges::none_of(snapshot.demands[job.demand].roles, has_gpus)) {
    return std::nullopt;
  }
  if (!job.time_limit) return presumed.remaining;
  const Time has_run = snapshot.taken - job.started.value_or(snapshot.taken);
  return std::clamp(*job.time_limit - has_run, Time{}, *presumed.remaining);
}

void keep_off_closed_nodes(const Snapshot& snapshot, std::vector<Demand>& demands) {
  if (snapshot.closed.empty()) return;
  NodeSet closed;
  for (const Snapshot::Closed& one : snapshot.closed) closed.insert(one.node);
  NodeSet open;
  for (std::size_t place = 0; place < snapshot.cluster.nodes.size(); ++place) {
    if (!closed.contains(static_cast<NodeId>(place))) open.insert(static_cast<NodeId>(place));
  }
  const Shared<NodeSet> nodes(std::move(open));
  for (Demand& demand : demands) {
    for (Role& role : demand.roles) role.request.constraint.nodes = nodes;
  }
}

std::string presumptions_in_words(const Presumptions& presumed) {
  if (!presumed.remaining) return "Assumed: the jobs that run or wait now never end.";
  return fmt::format(
      "Assumed: the GPU jobs that run or wait now have {} s left to run, or until their time "
      "limits; the others never end.",
      in_seconds(*presumed.remaining));
}

}  // namespace

Workload workload_from(const Snapshot& snapshot, const Presumptions& presumed, Workload later,
                       const std::function<QueueId(const Snapshot::Job&)>& queue_of) {
  const Time now = has_dates(later) ? snapshot.taken : Time{};
  const auto on_scale = [&](Time date) { return std::min(date - snapshot.taken + now, now); };
  Workload workload{
      .demands = std::move(later.demands),
      .queues = std::move(later.queues),
      .past = {
          .begins = now, .presumed = presumptions_in_words(presumed), .is_of_one_cluster = true}};
  keep_off_closed_nodes(snapshot, workload.demands);
  const std::size_t first_demand = workload.demands.size();
  workload.demands.insert(workload.demands.end(), snapshot.demands.begin(), snapshot.demands.end());
  for (const Node& node : snapshot.cluster.nodes) workload.past.nodes.add(node.name);

  std::vector<const Snapshot::Job*> in_order;
  in_order.reserve(snapshot.jobs.size());
  for (const Snapshot::Job& job : snapshot.jobs) in_order.push_back(&job);
  std::ranges::stable_sort(in_order, {}, [](const Snapshot::Job* job) {
    return std::pair(job->workers.empty(), job->submitted);
  });
  for (const Snapshot::Job* job : in_order) {
    const bool runs = !job->workers.empty();
    TraceJob& added = workload.jobs.emplace_back(
        TraceJob{.name = job->name,
                 .demand = static_cast<std::uint32_t>(first_demand + job->demand),
                 .priority = job->priority,
                 .submit = now,
                 .duration = presumed_duration(snapshot, *job, presumed),
                 .time_limit = job->time_limit,
                 .queue = queue_of(*job),
                 .movable = presumed.moves_need_consent ? job->movable : job->comes_back,
                 .preemptible = job->comes_back});
    Fate fate{.submitted = on_scale(job->submitted), .workers = job->workers, .is_resident = runs};
    if (runs) fate.started = on_scale(job->started.value_or(job->submitted));
    workload.set_fate(added, std::move(fate));
  }
  for (TraceJob& job : later.jobs) {
    // Its own past was on another cluster, or at another time.
    job.fate = 0;
    job.submit = std::max(job.submit, now);
    workload.jobs.push_back(std::move(job));
  }
  return workload;
}

}  // namespace berth
