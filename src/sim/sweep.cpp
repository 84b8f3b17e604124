#include "berth/sim/sweep.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "berth/placement/tiers/gang.hpp"
#include "berth/sim/cluster_scale.hpp"

namespace berth {
namespace {

/// Sizes tried at once. It is fixed so that the answer does not depend on the machine.
constexpr std::size_t kProbes = 3;
/// A cluster is not grown past this, which is several times the largest there is.
constexpr std::size_t kMostNodes = 100'000;
/// What the progress bar is told to expect of a search, whose length is not known beforehand.
constexpr double kUsualTrials = 20;

/// Zero if all were enough.
std::size_t largest_failure(const Search& search) {
  std::size_t largest = 0;
  for (const auto& [nodes, trial] : search.trials) largest = trial.is_enough ? largest : nodes;
  return largest;
}

/// Grows until a size is enough, narrows the gap below that, and then tries the neighbours. If one
/// above fails, the search simply goes on from there.
std::vector<std::size_t> next_sizes(const Search& search, std::size_t most) {
  const std::size_t low = largest_failure(search);
  const auto above = search.trials.upper_bound(low);
  std::set<std::size_t> sizes;
  if (above == search.trials.end()) {
    if (low < most) sizes = {std::min(2 * low, most), std::min(4 * low, most)};
  } else if (const std::size_t high = above->first; high > low + 1) {
    for (std::size_t i = 1; i <= kProbes; ++i) sizes.insert(low + (high - low) * i / (kProbes + 1));
  } else {
    for (std::size_t size = high - std::min(high, kNeighbours); size <= high + kNeighbours;
         ++size) {
      sizes.insert(size);
    }
  }
  std::erase_if(sizes, [&](std::size_t size) { return size == 0 || search.trials.contains(size); });
  return {sizes.begin(), sizes.end()};
}

/// The most workers that would run at once if no job waited. Jobs that can be slowed may all
/// overlap.
std::size_t peak_workers(const Workload& workload, bool can_be_slowed) {
  std::vector<std::pair<Time, std::int64_t>> changes;
  for (const TraceJob& job : workload.jobs) {
    std::int64_t workers = 0;
    for (const Role& role : workload.demands[job.demand].roles)
      workers += role.workers + role.elastic;
    changes.emplace_back(job.submit, workers);
    // Even a job that takes no time needs room for a moment.
    const std::optional<Time> duration = job.duration;
    if (duration && !can_be_slowed) {
      changes.emplace_back(job.submit + *duration + Time(1), -workers);
    }
  }
  std::ranges::sort(changes);
  std::int64_t running = 0;
  std::int64_t peak = 0;
  for (const auto& [time, change] : changes) peak = std::max(peak, running += change);
  return static_cast<std::size_t>(peak);
}

Trial try_cluster(const Cluster& cluster, const Workload& workload, const Experiment& experiment,
                  const WaitGoal& goal) {
  const std::vector<PolicyResult> results = run_experiment(cluster, workload, experiment);
  Trial trial{.gpus = cluster.gpu_capacity()};
  for (const Outcome& run : results.front().runs) {
    trial.dropped += run.dropped;
    trial.never_fit += run.never_fit;
    if (const std::optional<double> wait = run.*goal.figure->seconds) {
      trial.wait_seconds = trial.wait_seconds.value_or(0) + *wait / experiment.runs;
    }
  }
  trial.dropped /= experiment.runs;
  trial.never_fit /= experiment.runs;
  trial.is_enough = trial.dropped == 0 && trial.wait_seconds <= in_seconds(goal.limit);
  return trial;
}

bool is_confined(const Demand& demand) {
  Crews crews;
  for (const Role& role : demand.roles) crews.push_back({.groups = role.groups});
  return Gang{crews, demand.closeness}.is_confined();
}

}  // namespace

std::span<const WaitFigure> wait_figures() {
  static constexpr auto kFigures = std::to_array<WaitFigure>({
      {"mean", &Outcome::wait_mean},
      {"median", &Outcome::wait_median},
      {"p95", &Outcome::wait_p95},
      {"worst", &Outcome::wait_max},
  });
  return kFigures;
}

Search search_sizes(std::size_t first, std::size_t most,
                    const std::function<Trial(std::size_t nodes)>& judge) {
  Search search;
  for (std::vector sizes{first}; !sizes.empty(); sizes = next_sizes(search, most)) {
    for (const std::size_t size : sizes) search.trials.try_emplace(size);
    const auto perform = [&](std::size_t i) { search.trials.at(sizes[i]) = judge(sizes[i]); };
    tbb::parallel_for(std::size_t{0}, sizes.size(), perform, tbb::simple_partitioner());
  }
  if (const std::size_t next = largest_failure(search) + 1; search.trials.contains(next)) {
    search.answer = next;
  }
  return search;
}

std::vector<Search> sweep(const Cluster& cluster, const Workload& workload,
                          const Experiment& experiment, const WaitGoal& goal) {
  const ClusterScale scale(cluster);
  const std::size_t first = cluster.nodes.size();
  // Once each worker has a node of any kind to itself, beside all that queues keep of the first
  // cluster, more nodes cannot help. A domain of the right kind may come only with a whole copy.
  const std::size_t period =
      std::ranges::any_of(workload.demands, is_confined) ? first : scale.period();
  const std::size_t most =
      std::min(first + peak_workers(workload, experiment.comm_share > 0) * period, kMostNodes);
  std::vector<Search> searches(experiment.policies.size());
  const double trials = kUsualTrials * static_cast<double>(searches.size());
  tbb::parallel_for(std::size_t{0}, searches.size(), [&](std::size_t i) {
    Experiment one = experiment;
    one.policies = {experiment.policies[i]};
    // Jobs generated to suit each size would keep every size as busy.
    one.regenerate = {};
    if (one.progress) one.progress = [&](double part) { experiment.progress(part / trials); };
    searches[i] = search_sizes(first, most, [&](std::size_t nodes) {
      return try_cluster(scale.with_nodes(nodes), workload, one, goal);
    });
  });
  return searches;
}

}  // namespace berth
