#include <fmt/format.h>
#include <gtest/gtest.h>

#include "berth/placement/pricing/holes.hpp"
#include "berth/sim/experiment.hpp"
#include "berth/sim/generate.hpp"
#include "support/churn.hpp"
#include "support/data.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

constexpr Share percent(int hundredths) { return hundredths * Share{kWholeGpu.count / 100}; }

TEST(HolePrices, AHoleIsWorthTheGpuThatItSaves) {
  pricing::HoleMarket market;
  market.whole_gpus = 1000;
  market.buyers = {{percent(45), 1, {}}};
  pricing::HolePrices prices;
  for (int i = 0; i < 50; ++i) prices.update(market, 0);
  // Two such workers fill a GPU, so room for one saves half a GPU.
  EXPECT_NEAR(prices.of(percent(44)).worth, 0, 1e-6);
  EXPECT_NEAR(prices.of(percent(45)).worth, 0.5, 0.01);
  EXPECT_NEAR(prices.of(percent(89)).worth, 0.5, 0.01);

  // With more such holes than workers to come, one more is worth next to nothing.
  market.holes = {{percent(45), 5000}};
  for (int i = 0; i < 50; ++i) prices.update(market, 0);
  EXPECT_LT(prices.of(percent(45)).worth, 0.02);
}

/// Where the job "x" goes, after the policy has studied `past`.
std::string place_x(std::string_view cluster, std::string_view past, std::string_view jobs) {
  const Workload history = parse_inputs(cluster, past).jobs;
  return Scenario(cluster, jobs, {.wait = false, .history = &history}).where["x"];
}

std::string times(int count, std::string_view header, std::string_view rows) {
  std::string text(header);
  for (int i = 0; i < count; ++i) text += fmt::format("\n{}", rows);
  return text;
}

TEST(Berth, LeavesTheHoleThatDemandCanUse) {
  constexpr std::string_view kJobs = "name,gpus\np,0.55\nq,0.65\nx,0.1";
  EXPECT_EQ(place_x("1x64", times(50, "gpus", "0.35"), kJobs), "node-0:0");
  EXPECT_EQ(place_x("1x64", times(50, "gpus", "0.45"), kJobs), "node-0:1");
}

TEST(Berth, KeepsAScarceModelForThoseWhoNeedIt) {
  constexpr std::string_view kCluster = "name,gpus,gpu_model\na,8,T4\nb,8,L4";
  EXPECT_EQ(place_x(kCluster, times(50, "gpus,gpu_model", "1,T4"), "name,gpus\nx,1"), "b:0");
  EXPECT_EQ(place_x(kCluster, times(50, "gpus,gpu_model", "1,L4"), "name,gpus\nx,1"), "a:0");
}

TEST(Berth, DoesNotStrandGpusForWantOfCpuOrMemory) {
  const std::string past = times(50, "gpus,cpus,memory", "1,8,8Gi");
  EXPECT_EQ(place_x("name,gpus,cpus\na,4,32\nb,4,96", past, "name,gpus,cpus\nx,1,31"), "b:0");
  EXPECT_EQ(place_x("name,gpus,memory\na,4,32Gi\nb,4,96Gi", past, "name,gpus,memory\nx,1,31Gi"),
            "b:0");
}

struct Contest {
  double berth = 0;
  double rival = 0;
};

/// The mean of `figure` under both policies.
Contest contest(const Cluster& cluster, const Workload& workload, std::string_view rival,
                Experiment experiment, double Outcome::* figure) {
  experiment.policies = {find_policy("berth"), find_policy(rival)};
  const auto results = run_experiment(cluster, workload, experiment);
  const auto mean = [&](const PolicyResult& result) {
    double sum = 0;
    for (const Outcome& run : result.runs) sum += run.*figure;
    return sum / experiment.runs;
  };
  return {mean(results[0]), mean(results[1])};
}

TEST(Berth, LeavesAsManyNodesEmptyAsBinpackOnPowersOfTwo) {
  for (const char* cluster_text : {"3x8", "300x4", "40x16", "count,gpus,cpus\n64,8,128"}) {
    const Inputs inputs = parse_inputs(cluster_text, "gpus,cpus\n1,8\n1,12\n1,4\n2,16\n4,40\n8,64");
    for (const double load : {0.3, 0.6, 0.9}) {
      const auto [berth, binpack] = contest(inputs.cluster, inputs.jobs, "binpack",
                                            {.fill = load, .runs = 3}, &Outcome::free_nodes);
      EXPECT_GE(berth, binpack) << cluster_text << " at " << load;
    }
  }
}

TEST(Berth, DoesSoThoughAnEmptyNodeWouldMatchTheCpuBetter) {
  const Inputs inputs = parse_inputs("count,gpus,cpus\n64,8,64", "gpus,cpus\n1,2\n1,14");
  const auto [berth, binpack] = contest(inputs.cluster, inputs.jobs, "binpack",
                                        {.fill = 0.6, .runs = 5}, &Outcome::free_nodes);
  EXPECT_GE(berth, binpack);
}

TEST(Berth, DoesSoWhenJobsComeAndGoToo) {
  const Inputs inputs = parse_inputs("64x8", "gpus\n1\n1\n1\n1\n2\n2\n4\n8");
  const Workload jobs = churn(inputs.cluster, inputs.jobs, 0.7, 40, 1);
  const auto [berth, binpack] = contest(inputs.cluster, jobs, "binpack", {}, &Outcome::free_nodes);
  EXPECT_GE(berth, binpack);
}

TEST(Berth, PacksSharesThatAreNoWholeHundredths) {
  for (const char* jobs :
       {"gpus\n0.125\n0.375\n0.625\n0.0625\n0.75", "gpus\n0.333\n0.667\n0.505\n0.142"}) {
    const Inputs inputs = parse_inputs("32x8", jobs);
    const auto [berth, fgd] = contest(inputs.cluster, inputs.jobs, "fgd", {.fill = 1, .runs = 4},
                                      &Outcome::allocated_percent);
    EXPECT_GE(berth, fgd) << jobs;
  }
}

TEST(Berth, OpensNoGpusForSmallSharesThatMayNeverCome) {
  // No packing of these is good, so much is left in holes; that must not pass for demand.
  for (const char* jobs : {"gpus\n0.333\n0.667\n0.505\n0.142", "gpus\n0.6\n0.55\n0.3\n0.2"}) {
    const Inputs inputs = parse_inputs("256x8", jobs);
    const auto [berth, fgd] = contest(inputs.cluster, inputs.jobs, "fgd", {.fill = 1, .runs = 3},
                                      &Outcome::allocated_percent);
    EXPECT_GT(berth, fgd - 0.1) << jobs;
  }
}

TEST(Berth, KeepsLargeCardsForLargeRequestsInGpuMemory) {
  const Inputs inputs = parse_inputs("count,gpus,gpu_memory\n32,8,80Gi\n32,8,16Gi",
                                     "gpu_memory\n4Gi\n8Gi\n16Gi\n40Gi\n70Gi");
  const Workload jobs = churn(inputs.cluster, inputs.jobs, 0.53, 15, 1);
  const auto [berth, binpack] =
      contest(inputs.cluster, jobs, "binpack", {.wait = false}, &Outcome::dropped_percent);
  EXPECT_LT(berth, 0.4 * binpack);
}

TEST(Berth, DropsLessThanBinpackWhenSizesDoNotNest) {
  const Inputs inputs = parse_inputs("64x8", "gpus\n1\n1\n2\n3\n4\n6\n8");
  const Workload jobs = churn(inputs.cluster, inputs.jobs, 1, 400, 1);
  const auto [berth, binpack] =
      contest(inputs.cluster, jobs, "binpack", {.wait = false}, &Outcome::dropped_percent);
  EXPECT_LT(berth, binpack);
}

TEST(Berth, DropsLessThanFgdOnTheGeneratedWeek) {
  const Cluster cluster = demo_cluster();
  const auto week = [&](std::uint64_t seed) { return generate_workload(cluster, seed); };
  const auto [berth, fgd] =
      contest(cluster, week(1), "fgd", {.wait = false, .regenerate = week, .runs = 4},
              &Outcome::dropped_percent);
  EXPECT_LT(berth, fgd);
}

TEST(Berth, BeatsFgdOnTheAlibabaTraceWhetherOrNotJobsLeave) {
  const auto folder = shared_data("alibaba-v2023");
  if (!folder) GTEST_SKIP() << "the Alibaba trace is absent";
  const Inputs inputs = read_inputs(
      {*folder / "openb_node_list_gpu_node.csv", *folder / "openb_pod_list_gpuspec33.csv"});
  const auto [berth, fgd] =
      contest(inputs.cluster, inputs.jobs, "fgd", {.fill = 1}, &Outcome::allocated_percent);
  EXPECT_GT(berth, 94.5);
  EXPECT_LT(fgd, 89.5);

  const Workload jobs = churn(inputs.cluster, inputs.jobs, 1, 4, 1);
  const Contest dropped =
      contest(inputs.cluster, jobs, "fgd", {.wait = false}, &Outcome::dropped_percent);
  EXPECT_LT(dropped.berth, 0.6 * dropped.rival);
}

}  // namespace
}  // namespace berth
