#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "berth/sim/simulation.hpp"

namespace berth {

/// Several policies, each run several times. Run `i` has seed `seed + i`, and gives every policy
/// the same jobs and nodes in the same order.
struct Experiment {
  std::vector<const PolicyInfo*> policies{};
  /// One for all. Without it, each policy runs under the order that it comes with.
  const OrderInfo* order = nullptr;
  bool wait = true;
  /// As in `RunOptions`.
  Preemption preemption{};
  Defrag defrag{};
  Time restart_cost = RunOptions{}.restart_cost;
  double comm_share = 0;
  /// Fill the cluster to this load, as FGD's authors do, in place of replaying the jobs' times.
  std::optional<double> fill{};
  /// Without one, a policy that needs a history studies the jobs themselves.
  const Workload* history = nullptr;
  /// If the workload is a generated one: makes that of each replay after the first, with the same
  /// queues. It is called from many threads.
  std::function<Workload(std::uint64_t seed)> regenerate{};
  std::uint64_t seed = 1;
  int runs = 1;
  std::string explain{};
  /// As in `RunOptions`, for each policy's first run.
  bool records_timeline = false;
  /// Called before each run but the control runs. If set, runs take turns, by policy and then by
  /// seed.
  std::function<Observer*(const PolicyInfo& policy, std::uint64_t seed)> observe{};
  /// As in `RunOptions`, for the whole experiment. It is called from many threads.
  std::function<void(double)> progress{};

  bool queues() const { return wait && !fill; }
};

struct PolicyResult {
  const PolicyInfo* policy = nullptr;
  const OrderInfo* order = nullptr;
  std::vector<Outcome> runs{};
  /// The first policy again, under the order of `baseline_of` the results, if there is one. They
  /// tell what its placement does from what its order does.
  std::vector<Outcome> control_runs{};
};

/// The first result whose order is not that of the very first; null if all are alike.
const PolicyResult* baseline_of(std::span<const PolicyResult> results);

/// The results do not depend on the number of threads.
std::vector<PolicyResult> run_experiment(const Cluster& cluster, const Workload& workload,
                                         const Experiment& experiment);

/// Jobs of one demand that could not start even on the empty cluster.
struct Misfit {
  const TraceJob* first = nullptr;
  std::int64_t jobs = 0;
  std::string reason{};
  /// The nodes could hold them, but the limits on their queue do not allow it.
  bool is_over_quota = false;
};

std::vector<Misfit> find_misfits(const Cluster& cluster, const Workload& workload);

}  // namespace berth
