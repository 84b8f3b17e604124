// CPU time for each job, all told: learning, choosing, the ledger, its departure, the simulator's
// own work and a share of setting up. Cases are named jobs/regime/policy/GPUs.

#include <algorithm>
#include <random>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "berth/formats/inputs.hpp"
#include "berth/sim/fill.hpp"
#include "berth/sim/generate.hpp"
#include "support/churn.hpp"
#include "support/data.hpp"

namespace berth {
namespace {

/// The same mix of nodes, in random order, up to so many GPUs.
Cluster resized(Cluster mix, std::int64_t gpus) {
  std::ranges::shuffle(mix.nodes, std::mt19937_64(1));
  Cluster cluster;
  for (std::size_t i = 0; gpus > 0; ++i) {
    const Node& node = mix.nodes[i % mix.nodes.size()];
    if (node.gpus <= gpus) gpus -= cluster.nodes.emplace_back(node).gpus;
    if (i > mix.nodes.size() + cluster.nodes.size()) break;
  }
  return cluster;
}

/// The index's worst case: no two jobs ask for the same. Each asks for up to a fifth less.
void make_unique(Workload& workload) {
  std::vector<Demand> demands;
  std::mt19937_64 random(1);
  const auto shave = [&](auto& amount) {
    amount.count -= std::uniform_int_distribution<std::int64_t>(0, amount.count / 5)(random);
  };
  for (TraceJob& job : workload.jobs) {
    demands.push_back(workload.demands[job.demand]);
    job.demand = static_cast<std::uint32_t>(demands.size() - 1);
    shave(demands.back().roles.front().request.resources.cpu);
    shave(demands.back().roles.front().request.resources.memory);
  }
  workload.demands = std::move(demands);
}

struct Case {
  const Inputs* source;
  bool unique;
  bool fill;
  const PolicyInfo* policy;
};

void time_jobs(benchmark::State& state, Case setting) {
  const Cluster cluster = resized(setting.source->cluster, state.range(0));
  const Workload& source = setting.source->jobs;
  const Share target{cluster.gpu_capacity().count / 10 * 13};
  Workload jobs = setting.fill ? fill_arrivals(source, gpu_volumes(cluster, source), target, 1)
                               : churn(cluster, source, 1, 7, 1);
  if (setting.unique) make_unique(jobs);
  const RunOptions options{.policy = setting.policy,
                           .wait = false,
                           .history = setting.policy->needs_history ? &source : nullptr};
  while (state.KeepRunning()) benchmark::DoNotOptimize(simulate(cluster, jobs, options));
  state.counters["a job"] = {
      static_cast<double>(jobs.jobs.size()),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void add_cases(std::string_view name, const Inputs& source, bool unique) {
  for (const bool fill : {true, false}) {
    for (const char* policy : {"berth", "fgd", "binpack"}) {
      const std::string title = fmt::format("{}/{}/{}", name, fill ? "fill" : "churn", policy);
      benchmark::RegisterBenchmark(title.c_str(), time_jobs,
                                   Case{&source, unique, fill, find_policy(policy)})
          ->Arg(1024)
          ->Arg(10'000)
          ->Arg(100'000)
          ->Unit(benchmark::kMillisecond);
    }
  }
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  using namespace berth;
  benchmark::Initialize(&argc, argv);
  const Inputs generated{demo_cluster(), generate_workload(demo_cluster(), 1)};
  add_cases("generated", generated, false);
  Inputs alibaba;
  if (const auto folder = shared_data("alibaba-v2023")) {
    alibaba = read_inputs(
        {*folder / "openb_node_list_gpu_node.csv", *folder / "openb_pod_list_default.csv"});
    add_cases("alibaba", alibaba, false);
    add_cases("unique", alibaba, true);
  }
  benchmark::RunSpecifiedBenchmarks();
}
