// The figures of links and tiers, and slowing by them, on scenarios small enough for paper.

#include "berth/sim/links/link_meter.hpp"

#include <cmath>
#include <set>

#include <gmock/gmock.h>

#include "berth/sim/cluster_scale.hpp"
#include "berth/sim/shuffle.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::Pair;

/// Two leaves of two nodes. Jobs choose their nodes by the GPU model, whatever the policy.
Inputs on_two_leaves(std::string_view jobs) {
  Inputs inputs = parse_inputs(R"(name,gpus,gpu_model,labels
n0,8,A,leaf=a
n1,8,B,leaf=a
n2,8,C,leaf=b
n3,8,D,leaf=b)",
                               jobs);
  inputs.cluster.tiers = {{"leaf", 80}};
  return inputs;
}

RunOptions slowed(double comm_share) {
  RunOptions options = in_order("skip");
  options.policy = find_policy("binpack");
  options.comm_share = comm_share;
  return options;
}

// The gang gets n0 and n3, and so 40 GB/s where a leaf would have given it 80.
constexpr std::string_view kAcrossLeaves = R"(name,submit,duration,workers,gpus,gpu_model,time_limit
b,0,1000,1,8,B,
c,0,1000,1,8,C,
gang,1,100,2,8,,100)";

TEST(Gangs, AreTooWideOnlyIfTheyCouldHaveBeenNarrower) {
  const Outcome outcome = Scenario(on_two_leaves(kAcrossLeaves), slowed(0)).outcome;
  EXPECT_THAT(outcome.by_level,
              ElementsAre(Field(&Level::too_wide, 0), Field(&Level::too_wide, 1)));
  EXPECT_EQ(outcome.by_level[1].gangs, 1);
  EXPECT_EQ(outcome.multi_gpu_started, 3);
  EXPECT_DOUBLE_EQ(outcome.bandwidth_mean.value_or(0), (80 + 80 + 40) / 3.0);
  EXPECT_DOUBLE_EQ(outcome.bandwidth_percent_of_best.value_or(0), 250 / 3.0);
  EXPECT_FALSE(outcome.rings_missed);

  const Outcome bound = Scenario(on_two_leaves("workers,gpus,gpu_model\n2,8,A|D"), {}).outcome;
  EXPECT_EQ(bound.by_level[1].too_wide_percent, 0);
  EXPECT_EQ(bound.bandwidth_percent_of_best, 100);
}

TEST(Gangs, HaveNoFiguresWithoutLinksOrTiers) {
  const Outcome outcome = Scenario("2x8", "workers,gpus\n2,8").outcome;
  EXPECT_TRUE(outcome.by_level.empty());
  EXPECT_FALSE(outcome.bandwidth_mean);
}

TEST(Preferences, AreMetByTheFewestDomainsForTheJobAndForEachGroup) {
  const auto met = [](Closeness job, Grouping groups) {
    Inputs inputs = on_two_leaves(kAcrossLeaves);
    Demand& demand = inputs.jobs.demands[inputs.jobs.jobs.back().demand];
    demand.closeness = job;
    demand.roles.front().groups = groups;
    return Scenario(inputs, slowed(0)).outcome.preferences_met_percent;
  };
  EXPECT_EQ(met({}, {}), std::nullopt);
  EXPECT_EQ(met({.prefer = 0}, {}), 100);
  EXPECT_EQ(met({.prefer = 1}, {}), 0);
  EXPECT_EQ(met({}, {1, {.prefer = 1}}), 100);
  EXPECT_EQ(met({.prefer = 0}, {2, {.prefer = 1}}), 0);
}

TEST(Rings, ThatWereMissedAreToldFromThoseThatNoPlacementHas) {
  // binpack takes the lowest numbers: 0; 1 and 2, of different pairs; 3 to 5; 6 and 7.
  const Inputs inputs = parse_inputs("1xbridged-pairs", "gpus\n1\n2\n3\n2");
  const Outcome outcome = Scenario(inputs, without_waiting("binpack")).outcome;
  EXPECT_EQ(outcome.multi_gpu_started, 3);
  EXPECT_EQ(outcome.rings_missed, 1);
  EXPECT_EQ(outcome.rings_impossible, 1);
}

TEST(Rings, SpanTheNodesOfAnNvLinkDomain) {
  const auto play = [](std::string_view jobs) { return Scenario("2xgb200-nvl72", jobs).outcome; };
  const Outcome rack = play("workers,gpus\n18,4");
  EXPECT_EQ(rack.rings_missed, 0);
  EXPECT_EQ(rack.rings_impossible, 0);
  EXPECT_EQ(rack.bandwidth_mean, 1800);
  const Outcome more = play("workers,gpus\n19,4");
  EXPECT_EQ(more.rings_impossible, 1);
  EXPECT_EQ(more.bandwidth_mean, 100);
}

TEST(Bandwidth, BetweenNodesIsAssumedWhereNoneIsStated) {
  const auto got = [](std::string_view cluster, int nodes) {
    return Scenario(cluster, fmt::format("workers,gpus\n{},8", nodes)).outcome.bandwidth_mean;
  };
  EXPECT_EQ(got("1xdgx-h100", 1), 900);
  EXPECT_EQ(got("2xdgx-h100", 2), 100);
  EXPECT_EQ(got("2xdgx-1", 2), 16);
  EXPECT_EQ(got("4x8,leaf=2,spine=4", 4), 50);
  EXPECT_EQ(got("8x8,leaf=2,spine=4", 8), 25);
}

TEST(FreeDomains, AreAMeanOverTime) {
  const Inputs inputs =
      on_two_leaves("submit,duration,gpus,gpu_model\n0,100,1,A\n0,25,1,C\n100,1,1,A");
  RunOptions options;
  options.records_timeline = true;
  const Outcome outcome = Scenario(inputs, options).outcome;
  EXPECT_DOUBLE_EQ(outcome.by_level[1].free_domains, 0.75);
  EXPECT_DOUBLE_EQ(outcome.by_level[0].free_domains, outcome.free_nodes);
  const Timeline timeline = outcome.timeline.value_or(Timeline{});
  EXPECT_THAT(timeline.points.at(0).free_domains, ElementsAre(2, 0));
  EXPECT_THAT(timeline.points.at(256).free_domains, ElementsAre(3, 1));
}

TEST(Slowing, StretchesOnlyTheCommunicationAndPastAnyTimeLimit) {
  EXPECT_EQ(Scenario(on_two_leaves(kAcrossLeaves), slowed(0)).life["gang"], "start@1 finished@101");
  Scenario run(on_two_leaves(kAcrossLeaves), slowed(0.3));
  EXPECT_EQ(run.life["gang"], "start@1 finished@131");
  EXPECT_EQ(run.life["b"], "start@0 finished@1000");
  EXPECT_NEAR(run.outcome.gpu_hours_lost_to_links.value_or(0), 16 * 30 / 3600.0, 1e-9);
}

TEST(Slowing, FollowsAJobToItsNewSeatsAndSparesTheRestart) {
  // At half pace across leaves the gang does 2,000 s. It has 8,000 left, and 10 to restart.
  const auto life = [](int b_lasts) {
    RunOptions options = slowed(1);
    options.preemption.by_priority = true;
    options.restart_cost = std::chrono::seconds(10);
    const std::string jobs = fmt::format(R"(name,submit,duration,workers,gpus,gpu_model,priority
b,0,{},1,8,B,9
c,0,5000,1,8,C,9
gang,1,10000,2,8,,0
urgent,4001,500,1,8,D,9)",
                                         b_lasts);
    return Scenario(on_two_leaves(jobs), options).life["gang"];
  };
  EXPECT_EQ(life(4100), "start@1 preempted@4001 start@4100 finished@12110");
  EXPECT_EQ(life(5000), "start@1 preempted@4001 start@4501 finished@20511");
}

TEST(Slowing, EndsWhenAMoveBringsTheGangTogether) {
  RunOptions options = slowed(1);
  options.policy = find_policy("berth");
  options.defrag.enabled = true;
  options.restart_cost = std::chrono::seconds(10);
  Scenario run(on_two_leaves(R"(name,submit,duration,workers,gpus,gpu_model
a,0,1000,1,4,A
b,0,1000,1,8,B
c,0,1000,1,8,C
d,0,1000,1,4,D
gang,1,10000,2,4,
whole,4001,500,1,8,A)"),
               options);
  EXPECT_EQ(run.life["gang"], "start@1 moved@4001 start@4001 finished@12011");
  EXPECT_EQ(run.outcome.by_level[1].too_wide, 1);
  EXPECT_NEAR(run.outcome.gpu_hours_lost_to_links.value_or(0), 8 * 2000 / 3600.0, 1e-9);
}

TEST(Slowing, JudgesAnElasticJobAtEachSize) {
  // 300 s on one node of three does 100. Two across leaves have half the bandwidth of a leaf,
  // so 300 s does 100. Three can do no better than they have, and finish the rest at full pace.
  Scenario run(on_two_leaves(R"(name,submit,duration,workers,min_workers,gpus,gpu_model
b,0,600,1,,8,B
c,0,5000,1,,8,C
d,0,300,1,,8,D
gang,0,500,3,1,8,)"),
               slowed(1));
  EXPECT_EQ(run.life["gang"], "start@0 grow1@300 grow1@600 finished@900");
  EXPECT_EQ(run.outcome.by_level[1].too_wide, 1);
}

TEST(Members, JoinAGroupAtATime) {
  Inputs inputs = on_two_leaves(R"(name,submit,duration,workers,min_workers,gpus,gpu_model
c,0,100,1,,8,C
d,0,200,1,,8,D
gang,0,500,4,2,8,)");
  inputs.jobs.demands[inputs.jobs.jobs.back().demand].roles.front().groups.size = 2;
  EXPECT_EQ(Scenario(inputs, slowed(0)).life["gang"], "start@0 grow2@200 finished@600");
}

TEST(Members, WaitForRoomInTheDomainThatTheirGangRequires) {
  Inputs inputs = on_two_leaves(R"(name,submit,duration,workers,min_workers,gpus,gpu_model
b,0,100,1,,8,B
c,0,900,1,,8,C
gang,0,500,2,1,8,)");
  inputs.jobs.demands[inputs.jobs.jobs.back().demand].closeness.require = 1;
  EXPECT_EQ(Scenario(inputs, slowed(0)).life["gang"], "start@0 grow1@100 finished@550");
}

TEST(WhyIdle, RoomOutsideOneDomainIsScatteredForAJobThatRequiresOne) {
  // Two nodes are free, one in each leaf. Under fifo the gang waits behind a job that has no room.
  const auto causes = [](Closeness job, Grouping groups) {
    Inputs inputs = on_two_leaves(R"(submit,duration,workers,gpus,gpu_model
0,100,1,8,B
0,100,1,8,C
0,1,1,8,B
0,1,2,8,)");
    Demand& demand = inputs.jobs.demands[inputs.jobs.jobs.back().demand];
    demand.closeness = job;
    demand.roles.front().groups = groups;
    const IdleCauses idle = Scenario(inputs, in_order("fifo")).outcome.idle;
    return std::pair(std::round(idle.held_back), std::round(idle.scattered));
  };
  EXPECT_THAT(causes({.prefer = 1}, {}), Pair(33, 0));
  EXPECT_THAT(causes({}, {1, {.require = 1}}), Pair(33, 0));
  EXPECT_THAT(causes({.require = 1}, {}), Pair(0, 33));
  EXPECT_THAT(causes({}, {2, {.require = 1}}), Pair(0, 33));
}

TEST(Shuffling, KeepsEachDomainTogether) {
  const Cluster cluster = parse_inputs("32x8,leaf=4,spine=16", "").cluster;
  const Cluster drawn = shuffled(cluster, 1);
  std::set<std::string> names;
  for (std::size_t i = 0; i < drawn.nodes.size(); ++i) {
    names.insert(drawn.nodes[i].name);
    EXPECT_EQ(drawn.nodes[i].label("leaf"), drawn.nodes[i - i % 4].label("leaf"));
    EXPECT_EQ(drawn.nodes[i].label("spine"), drawn.nodes[i - i % 16].label("spine"));
  }
  EXPECT_EQ(names.size(), 32);
  EXPECT_FALSE(std::ranges::equal(drawn.nodes, cluster.nodes, {}, &Node::name, &Node::name));
}

TEST(ClusterScale, KeepsLinksAndTheSizesOfDomains) {
  const Cluster original = parse_inputs("8xdgx-1,leaf=4", "").cluster;
  const auto leaves = [&](std::size_t nodes) {
    const Cluster cluster = ClusterScale(original).with_nodes(nodes);
    EXPECT_EQ(cluster.nodes.back().links, original.nodes.front().links);
    const Network network(cluster);
    std::vector<std::size_t> sizes;
    for (const DomainId leaf : network.within(network.root(), 1)) {
      sizes.push_back(network.nodes(leaf).size());
    }
    return sizes;
  };
  EXPECT_THAT(leaves(5), ElementsAre(4, 1));
  EXPECT_THAT(leaves(14), ElementsAre(4, 4, 4, 2));
}

}  // namespace
}  // namespace berth
