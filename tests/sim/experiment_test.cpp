#include "berth/sim/experiment.hpp"

#include <array>
#include <cmath>
#include <set>

#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>

#include "berth/model/input_error.hpp"
#include "berth/sim/fill.hpp"
#include "berth/sim/generate.hpp"
#include "berth/sim/statistics.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

TEST(Fill, ResamplesOrCutsToJustUnderTheTarget) {
  const Inputs inputs = parse_inputs("1x8", "gpus,duration\n1,5\n2,5\n0.5,5\n0,5");
  const std::vector<Share> volumes = gpu_volumes(inputs.cluster, inputs.jobs);
  for (const Share target : {3 * kWholeGpu, 500 * kWholeGpu}) {
    const Workload arrivals = fill_arrivals(inputs.jobs, volumes, target, 7);
    Share volume;
    std::set<std::string> names;
    for (const TraceJob& job : arrivals.jobs) {
      volume += volumes[job.demand];
      EXPECT_TRUE(names.insert(job.name).second) << job.name;
      EXPECT_FALSE(job.duration);
    }
    EXPECT_LE(volume, target);
    EXPECT_GT(volume, target - 2 * kWholeGpu);
  }
}

Outcome fill(std::string_view cluster, std::string_view jobs, double load) {
  const Inputs inputs = parse_inputs(cluster, jobs);
  const Experiment experiment{.policies = {find_policy("best-fit")}, .fill = load};
  return run_experiment(inputs.cluster, inputs.jobs, experiment).at(0).runs.at(0);
}

TEST(Fill, ReportsAllocationAtFullLoadAndAtTheEnd) {
  const Outcome outcome = fill("100x8", "gpus\n1", 1.3);
  EXPECT_EQ(outcome.started, 800);
  EXPECT_EQ(outcome.dropped, 240);
  EXPECT_EQ(outcome.allocated_percent, 100);
  // Arrivals 796 to 804, of which the last four find no room.
  EXPECT_NEAR(outcome.allocated_percent_at_full_load.value_or(0),
              (796 + 797 + 798 + 799 + 5 * 800) / 72.0, 1e-9);
  EXPECT_FALSE(fill("100x8", "gpus\n1", 0.5).allocated_percent_at_full_load);
}

TEST(Fill, CountsNoLoadForAJobThatCanNeverFit) {
  EXPECT_EQ(fill("4x8", "workers,gpus\n1,1\n100,8", 1).allocated_percent, 100);
}

TEST(Fill, SizesGpuMemoryOnTheCardsThatAJobMayUse) {
  const Outcome outcome = fill("gpus,gpu_model,gpu_memory\n8,T4,16Gi\n2,A100,80Gi",
                               "gpu_memory,gpu_model\n16Gi,T4", 0.5);
  EXPECT_EQ(outcome.allocated_percent, 50);
  EXPECT_EQ(outcome.dropped, 0);
}

TEST(Fill, RefusesALoadThatCannotBeReached) {
  EXPECT_THROW(fill("4x8", "gpus,cpus\n0,1", 1), InputError);
  EXPECT_THROW(fill("1000x8", "gpus\n0.0001", 1), InputError);
}

TEST(Experiment, GivesTheSameOnAnyNumberOfThreadsAndVariesByRun) {
  const Cluster cluster = demo_cluster();
  const Workload workload = generate_workload(cluster, 3);
  const auto allocations = [&](std::size_t threads) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    const Experiment experiment{
        .policies = {find_policy("berth"), find_policy("random")}, .fill = 1.1, .runs = 3};
    std::vector<double> figures;
    for (const PolicyResult& result : run_experiment(cluster, workload, experiment)) {
      for (const Outcome& run : result.runs) figures.push_back(run.allocated_percent);
    }
    return figures;
  };
  const std::vector<double> alone = allocations(1);
  EXPECT_EQ(alone, allocations(4));
  EXPECT_EQ(std::set(alone.begin(), alone.end()).size(), 6);
}

TEST(Estimate, UsesStudentsInterval) {
  const auto [mean, margin] = estimate(std::array{1.0, 2.0, 3.0, 4.0, 5.0});
  EXPECT_EQ(mean, 3);
  EXPECT_NEAR(margin.value_or(0), 2.7764 * std::sqrt(0.5), 1e-4);
  EXPECT_FALSE(estimate(std::array{1.0}).margin);
}

TEST(Generator, KeepsAnyClusterBusyWithJobsThatFitIt) {
  for (const char* text :
       {"16x8", "40x1", "gpus,gpu_model,cpus,memory,count\n2,T4,8,32Gi,20\n6,L4,90,1Ti,3"}) {
    const Cluster cluster = parse_inputs(text, "").cluster;
    const Workload workload = generate_workload(cluster, 1);
    const Outcome outcome = simulate(cluster, workload, {.order = find_named(orders(), "skip")});
    EXPECT_EQ(outcome.started, workload.jobs.size()) << text;
    EXPECT_GT(outcome.allocated_percent, 60) << text;
    EXPECT_NEAR(outcome.allocated_percent + outcome.idle.total(), 100, 1e-6) << text;
  }
}

}  // namespace
}  // namespace berth
