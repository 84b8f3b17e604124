#include "berth/sim/experiment.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <utility>

#include <absl/container/btree_map.h>
#include <oneapi/tbb/parallel_for.h>

#include "berth/model/named.hpp"
#include "berth/queueing/scheduler.hpp"
#include "berth/sim/fill.hpp"
#include "berth/sim/shuffle.hpp"

namespace berth {
namespace {

/// Keeps the draws of a run's parts apart, though they come from one seed.
enum class Stream : std::uint8_t { kNodes, kJobs, kPolicy };

std::uint64_t seed_for(Stream stream, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  random.discard(static_cast<std::uint64_t>(stream));
  return random();
}

/// A job that can never fit is no load on the cluster.
std::vector<Share> loads(const Cluster& cluster, const Workload& workload) {
  std::vector<Share> volumes = gpu_volumes(cluster, workload);
  for (const Misfit& misfit : find_misfits(cluster, workload)) {
    if (!misfit.is_over_quota) volumes[misfit.first->demand] = {};
  }
  return volumes;
}

const OrderInfo* order_for(const PolicyInfo& policy, const Experiment& experiment) {
  if (experiment.order) return experiment.order;
  if (const OrderInfo* own = find_named(orders(), policy.order)) return own;
  throw std::invalid_argument("no queue order is named " + std::string(policy.order));
}

/// So many runs of one policy under one order, and where they go.
struct Series {
  const PolicyInfo* policy;
  const OrderInfo* order;
  std::vector<Outcome>* outcomes;
  /// Only its figures are wanted.
  bool is_control = false;
};

RunOptions options_for(const Experiment& experiment, const Series& series, std::size_t run) {
  const std::uint64_t seed = experiment.seed + run;
  RunOptions options{.policy = series.policy,
                     .order = series.order,
                     .wait = experiment.queues(),
                     .preemption = experiment.preemption,
                     .defrag = experiment.defrag,
                     .restart_cost = experiment.restart_cost,
                     .comm_share = experiment.comm_share,
                     .history = experiment.history,
                     .seed = seed_for(Stream::kPolicy, seed)};
  if (series.is_control) return options;
  if (experiment.observe) options.observer = experiment.observe(*series.policy, seed);
  if (run == 0) {
    options.explain = experiment.explain;
    options.records_timeline = experiment.records_timeline;
  }
  return options;
}

Outcome run_once(const Cluster& cluster, const Workload& workload, const Experiment& experiment,
                 std::span<const Share> volumes, RunOptions options, std::size_t run) {
  const std::uint64_t seed = experiment.seed + run;
  if (!options.history && options.policy->needs_history) options.history = &workload;
  const bool keeps_order = run == 0 || workload.past.is_of_one_cluster;
  if (keeps_order && !experiment.fill) return simulate(cluster, workload, options);
  if (experiment.regenerate && !experiment.fill) {
    const Workload week = experiment.regenerate(seed);
    if (options.history == &workload) options.history = &week;
    return simulate(cluster, week, options);
  }

  // Ties go to the earlier node, so the nodes' order is part of a run's luck.
  const Cluster drawn = shuffled(cluster, seed_for(Stream::kNodes, seed));
  if (!experiment.fill) return simulate(drawn, workload, options);
  const Share target{std::llround(*experiment.fill * cluster.gpu_capacity().real())};
  return simulate(drawn, fill_arrivals(workload, volumes, target, seed_for(Stream::kJobs, seed)),
                  options);
}

}  // namespace

std::vector<PolicyResult> run_experiment(const Cluster& cluster, const Workload& workload,
                                         const Experiment& experiment) {
  const auto runs = static_cast<std::size_t>(experiment.runs);
  const auto volumes = experiment.fill ? loads(cluster, workload) : std::vector<Share>();
  std::vector<PolicyResult> results;
  results.reserve(experiment.policies.size());
  std::vector<Series> all;
  for (const PolicyInfo* policy : experiment.policies) {
    PolicyResult& result =
        results.emplace_back(PolicyResult{policy, order_for(*policy, experiment)});
    all.push_back({policy, result.order, &result.runs});
  }
  if (const PolicyResult* baseline = baseline_of(results); baseline && experiment.queues()) {
    all.push_back({results.front().policy, baseline->order, &results.front().control_runs, true});
  }
  for (const Series& series : all) series.outcomes->resize(runs);

  const std::size_t tasks = all.size() * runs;
  const auto perform = [&](std::size_t task) {
    const Series& series = all[task / runs];
    const std::size_t run = task % runs;
    RunOptions options = options_for(experiment, series, run);
    if (experiment.progress) {
      options.progress = [&](double part) {
        experiment.progress(part / static_cast<double>(tasks));
      };
    }
    Outcome& outcome = (*series.outcomes)[run];
    outcome = run_once(cluster, workload, experiment, volumes, std::move(options), run);
    if (!experiment.fill) outcome.allocated_percent_at_full_load.reset();
  };
  if (experiment.observe || tasks == 1) {
    for (std::size_t task = 0; task < tasks; ++task) perform(task);
  } else {
    tbb::parallel_for(std::size_t{0}, tasks, perform, tbb::simple_partitioner());
  }
  return results;
}

const PolicyResult* baseline_of(std::span<const PolicyResult> results) {
  const auto other = std::ranges::find_if(
      results, [&](const PolicyResult& result) { return result.order != results.front().order; });
  return other == results.end() ? nullptr : &*other;
}

std::vector<Misfit> find_misfits(const Cluster& cluster, const Workload& workload) {
  NodePlacer placer(cluster, {.policy = find_policy("binpack")});
  Scheduler scheduler(placer, {find_named(orders(), "fifo"), workload.queues});
  std::vector<std::optional<DemandId>> enrolled(workload.demands.size());
  absl::btree_map<std::pair<std::uint32_t, QueueId>, Misfit> groups;
  for (const TraceJob& job : workload.jobs) {
    std::optional<DemandId>& demand = enrolled[job.demand];
    if (!demand) demand = placer.enrol(workload.demands[job.demand]);
    // What no node can hold is one misfit, whichever queues ask for it.
    const bool can_fit = placer.can_fit(*demand);
    Misfit& group = groups[{job.demand, can_fit ? job.queue : QueueId{}}];
    if (group.jobs++ > 0) continue;
    constexpr JobId kProbe{};
    if (!scheduler.submit(kProbe, {.demand = *demand, .queue = job.queue})) {
      group = {&job, 1, scheduler.blocker(kProbe).reason, can_fit};
    }
    scheduler.end(kProbe);
  }
  std::vector<Misfit> misfits;
  for (auto& [key, group] : groups) {
    if (group.first) misfits.push_back(std::move(group));
  }
  return misfits;
}

}  // namespace berth
