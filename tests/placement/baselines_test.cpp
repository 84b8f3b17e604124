#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "berth/sim/experiment.hpp"
#include "support/data.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

constexpr std::string_view kTwoNodes =
    "name,gpus,cpus,memory,labels\na,8,64,256Gi,id=a\nb,8,64,256Gi,id=b";

/// Where the job "x" goes on those nodes. Each row is name, GPUs, CPUs, memory and selector.
std::string place_x(std::string_view policy, std::string_view rows) {
  const std::string jobs = fmt::format("name,gpus,cpus,memory,node_selector\n{}", rows);
  return Scenario(kTwoNodes, jobs, without_waiting(policy)).where["x"];
}

TEST(Binpack, WeighsGpuFiveTimesCpu) {
  EXPECT_EQ(place_x("binpack", "p,1,39,0,id=a\nq,2,0,0,id=b\nx,1,1,0,"), "b:2");
  EXPECT_EQ(place_x("binpack", "p,2,0,0,id=a\nq,1,41,0,id=b\nx,1,1,0,"), "b:1");
}

TEST(Binpack, IgnoresWhatTheWorkerDoesNotAskFor) {
  EXPECT_EQ(place_x("binpack", "p,7,1,0,id=a\nq,0,2,0,id=b\nx,0,1,0,"), "b");
}

TEST(Spread, LooksAtCpuAndMemoryAndNotAtGpus) {
  EXPECT_EQ(place_x("spread", "p,1,16,64Gi,id=a\nq,7,4,64Gi,id=b\nx,1,1,1Gi,"), "b:7");
}

TEST(Spread, SpreadsWorkersThatAskForGpusAlone) {
  EXPECT_EQ(place_x("spread", "p,1,0,0,\nx,1,0,0,"), "b:0");
  EXPECT_EQ(Scenario("2x8", "name,gpus\np,1\nx,1", without_waiting("spread")).where["x"],
            "node-1:0");
}

TEST(BestFit, TakesTheFullerNodeAndItsTightestGpu) {
  EXPECT_EQ(place_x("best-fit", "p,0.6,8,0,id=b\nq,0.7,8,0,id=b\nx,0.3,1,0,"), "b:1");
}

TEST(DotProduct, PrefersTheSmallerProduct) {
  EXPECT_EQ(place_x("dot-product", "p,4,32,0,id=b\nx,2,16,0,"), "b:4,5");
}

TEST(GpuPacking, PrefersAUsedGpuToAFullerNode) {
  EXPECT_EQ(place_x("gpu-packing", "p,7,0,0,id=a\nq,0.2,0,0,id=b\nx,0.2,0,0,"), "b:0");
}

TEST(GpuClustering, PrefersWorkersOfItsOwnSize) {
  EXPECT_EQ(place_x("gpu-clustering", "p,4,0,0,id=a\nq,2,0,0,id=b\nx,2,0,0,"), "b:2,3");
}

TEST(Fgd, LeavesTheHoleThatTypicalWorkersCanUse) {
  const Inputs inputs = parse_inputs("1x2", "name,gpus\np,0.6\nq,0.5\nx,0.1");
  const auto x_given = [&](std::string_view past) {
    const Workload history = parse_inputs("1x2", past).jobs;
    return Scenario(inputs, {.policy = find_policy("fgd"), .wait = false, .history = &history})
        .where["x"];
  };
  EXPECT_EQ(x_given("gpus\n0.4"), "node-0:1");
  EXPECT_EQ(x_given("gpus\n0.5"), "node-0:0");
}

TEST(Random, TakesEachNodeThatFitsAsOftenAsTheNext) {
  // So few nodes fit that most draws fall back on counting them. Three are alike and one is not.
  std::string jobs = "name,submit,duration,gpus\n";
  for (int i = 0; i < 4000; ++i) jobs += fmt::format("j{0},{0},1,2\n", i);
  const Scenario run("name,count,gpus\nsmall,500,1\nmid,3,2\nbig,1,4", jobs,
                     without_waiting("random"));
  std::map<std::string, int> uses;
  for (const auto& [job, seat] : run.where) ++uses[seat];
  ASSERT_EQ(uses.size(), 4);
  for (const auto& [seat, count] : uses) EXPECT_NEAR(count, 1000, 110) << seat;  // 4 sigma
}

/// The artifact's own order of nodes and pods for its seed 42.
Inputs in_published_order(const std::filesystem::path& folder) {
  const Inputs listed =
      read_inputs({folder / "openb_node_list_gpu_node.csv", folder / "openb_pod_list_default.csv"});
  std::vector<TraceJob> pods = listed.jobs.jobs;
  std::ranges::sort(pods, {}, &TraceJob::name);
  Inputs inputs{listed.cluster, {listed.jobs.demands}, listed.jobs};
  std::ifstream order(folder / "order_default_seed42.txt");
  std::size_t number = 0;
  for (const Node& node : listed.cluster.nodes) {
    order >> number;
    inputs.cluster.nodes.at(number) = node;
  }
  while (order >> number) inputs.jobs.jobs.push_back({"pod", pods.at(number).demand});
  return inputs;
}

TEST(Baselines, EndWhereTheArtifactDoesOnItsOwnOrder) {
  const auto folder = shared_data("alibaba-v2023");
  if (!folder) GTEST_SKIP() << "the Alibaba trace is absent";
  const Inputs inputs = in_published_order(*folder);
  const auto milli_gpus = [&](std::string_view policy) {
    const RunOptions options{
        .policy = find_policy(policy), .wait = false, .history = &inputs.history};
    return std::lround(simulate(inputs.cluster, inputs.jobs, options).allocated_percent * 62'120);
  };
  EXPECT_EQ(milli_gpus("best-fit"), 5'785'450);
  // The order of floating-point sums moves a few of FGD's ties. Seeds differ by 5,000.
  EXPECT_NEAR(milli_gpus("fgd"), 5'919'410, 5000);
}

}  // namespace
}  // namespace berth
