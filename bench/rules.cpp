// CPU time for each job that has a node set or rules, on 5,000 nodes: enrolling, submitting,
// deciding and confirming. Every worker has an identity of its own, as pods do.

#include <string>

#include <benchmark/benchmark.h>

#include "berth/placement/node_placer.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth {
namespace {

constexpr std::uint32_t kNodes = 5000;
constexpr std::uint32_t kWorkers = 10'000;
constexpr std::uint32_t kApps = 20;

enum class Case : std::uint8_t { kIdentity, kPinned, kAntiAffinity, kSpread };

Cluster zoned_cluster() {
  Cluster cluster;
  for (std::uint32_t i = 0; i < kNodes; ++i) {
    const std::string name = std::to_string(i);
    cluster.nodes.push_back(
        {.name = name, .gpus = 8, .labels = {{"host", name}, {"zone", std::to_string(i % 3)}}});
  }
  return cluster;
}

Request request_for(Case setting, std::uint32_t job) {
  const std::string app = std::to_string(job % kApps);
  const Selector own{{{"app", {app}}}};
  Rules rules{{"default", {{"app", app}, {"name", std::to_string(job)}}}};
  if (setting == Case::kAntiAffinity) rules.anti_affinity.push_back({own, "host"});
  if (setting == Case::kSpread) rules.spreads.push_back({{own, "zone"}});
  Request request{.gpus = 1, .share = kWholeGpu, .rules = Shared(rules)};
  if (setting == Case::kPinned) {
    NodeSet node;
    node.insert(NodeId{job % kNodes});
    request.constraint.nodes = Shared(node);
  }
  return request;
}

void time_jobs(benchmark::State& state, Case setting, int workers) {
  const Cluster cluster = zoned_cluster();
  const std::uint32_t jobs = kWorkers / workers;
  while (state.KeepRunning()) {
    NodePlacer placer(cluster, {});
    Scheduler scheduler(placer, {});
    for (std::uint32_t job = 0; job < jobs; ++job) {
      const DemandId demand = placer.enrol(Demand::of(workers, request_for(setting, job)));
      if (!scheduler.submit(JobId{job}, {demand}) || scheduler.decide().size() != 1) {
        state.SkipWithError("a job did not start");
        return;
      }
      scheduler.confirm(JobId{job});
    }
  }
  state.counters["a job"] = {
      static_cast<double>(jobs),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  using namespace berth;
  benchmark::Initialize(&argc, argv);
  benchmark::RegisterBenchmark("identity", time_jobs, Case::kIdentity, 1);
  benchmark::RegisterBenchmark("pinned", time_jobs, Case::kPinned, 1);
  benchmark::RegisterBenchmark("anti-affinity", time_jobs, Case::kAntiAffinity, 1);
  benchmark::RegisterBenchmark("spread", time_jobs, Case::kSpread, 1);
  benchmark::RegisterBenchmark("anti-affinity/gang-of-16", time_jobs, Case::kAntiAffinity, 16);
  benchmark::RunSpecifiedBenchmarks();
}
