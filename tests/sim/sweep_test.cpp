#include "berth/sim/sweep.hpp"

#include <algorithm>
#include <set>

#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>

#include "berth/formats/inputs.hpp"
#include "berth/model/named.hpp"
#include "berth/sim/cluster_scale.hpp"
#include "berth/sim/generate.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> names_in(const Cluster& cluster) {
  std::vector<std::string> names(cluster.nodes.size());
  std::ranges::transform(cluster.nodes, names.begin(), &Node::name);
  return names;
}

TEST(ClusterScale, KeepsTheMixAndOnlyAddsNodes) {
  const Cluster original = demo_cluster();
  const ClusterScale scale(original);
  EXPECT_EQ(names_in(scale.with_nodes(196)), names_in(original));
  std::set<std::string> smaller;
  for (std::size_t count = 1; count < 450; ++count) {
    const Cluster cluster = scale.with_nodes(count);
    const std::vector<std::string> names = names_in(cluster);
    const std::set distinct(names.begin(), names.end());
    ASSERT_EQ(distinct.size(), count);
    ASSERT_TRUE(std::ranges::includes(distinct, smaller)) << count;
    ASSERT_NEAR(std::ranges::count(cluster.nodes, "H100", &Node::gpu_model), count * 32 / 196.0, 1);
    smaller = distinct;
  }
}

TEST(ClusterScale, KeepsTheMixOfLabelsAndOfHardwareThatIsLabelledApart) {
  const auto half_of = [](std::string_view text) {
    const Cluster cluster = parse_inputs(text, "").cluster;
    return names_in(ClusterScale(cluster).with_nodes(2));
  };
  EXPECT_THAT(half_of("name,gpus,count,labels\na,8,2,zone=a\nb,8,2,zone=b"),
              testing::ElementsAre("a-0", "b-0"));
  EXPECT_THAT(half_of("name,gpus,labels\na,8,host=a\nb,8,host=b\nc,4,host=c\nd,4,host=d"),
              testing::ElementsAre("a", "c"));
}

template <class IsEnough>
Search search(std::size_t first, IsEnough is_enough) {
  return search_sizes(first, 1000, [&](std::size_t n) { return Trial{.is_enough = is_enough(n)}; });
}

TEST(SizeSearch, FindsAnyThresholdFromEitherSideInFewTrials) {
  for (const std::size_t first : {1, 80, 1000}) {
    for (std::size_t least = 1; least <= 1000; ++least) {
      const Search found = search(first, [&](std::size_t nodes) { return nodes >= least; });
      ASSERT_EQ(found.answer, least) << first;
      ASSERT_LT(found.trials.size(), 32);
    }
  }
}

TEST(SizeSearch, PassesOverASizeThatIsEnoughByLuck) {
  for (std::size_t first = 1; first < 200; ++first) {
    ASSERT_EQ(search(first, [](std::size_t n) { return n >= 50 && n != 53 && n != 56; }).answer,
              57);
  }
}

TEST(SizeSearch, GivesUpAtItsLimit) {
  const Search found = search(80, [](std::size_t) { return false; });
  EXPECT_EQ(found.answer, std::nullopt);
  EXPECT_EQ(found.trials.rbegin()->first, 1000);
}

std::optional<std::size_t> nodes_needed(std::string_view cluster, std::string_view jobs) {
  const Inputs inputs = parse_inputs(cluster, jobs);
  const WaitGoal goal{find_named(wait_figures(), "mean"), 1h};
  return sweep(inputs.cluster, inputs.jobs, {.policies = {find_policy("binpack")}}, goal)[0].answer;
}

TEST(Sweep, TakesADroppedJobForFailure) {
  EXPECT_EQ(nodes_needed("1x8", "gpus,workers,duration\n1,1,5\n8,30,5"), 30);
  EXPECT_EQ(nodes_needed("9x8", "gpus\n8\n8\n8"), 3);
  EXPECT_EQ(nodes_needed("2x8", "gpus,workers\n1,1\n9,1"), std::nullopt);
}

TEST(Sweep, GrowsUntilEvenARareKindOfNodeIsEnough) {
  const auto nodes = nodes_needed("gpus,count,gpu_model\n8,99,T4\n8,1,H100",
                                  "gpus,gpu_model\n8,H100\n8,H100\n8,H100");
  EXPECT_NEAR(nodes.value_or(0), 250, 1);
}

TEST(Sweep, GivesTheSameOnAnyNumberOfThreads) {
  const Cluster cluster = parse_inputs("8x8", "").cluster;
  const Workload week = generate_workload(cluster, 1);
  const auto trials = [&](std::size_t threads) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    const Experiment experiment{.policies = {find_policy("berth"), find_policy("random")},
                                .runs = 2};
    const auto searches =
        sweep(cluster, week, experiment, {find_named(wait_figures(), "p95"), 10min});
    return std::pair(searches[0].trials, searches[1].trials);
  };
  const auto alone = trials(1);
  EXPECT_EQ(alone, trials(4));
  EXPECT_NE(alone.first, alone.second);
}

}  // namespace
}  // namespace berth
