// Gangs and loose jobs on clusters with tiers and links, as a user would write them.

#include <set>

#include <gmock/gmock.h>

#include "support/scenario.hpp"

namespace berth {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// Nodes of one GPU. Leaf a has a1 and a2, b has three and c has four; a and b share a spine.
constexpr std::string_view kLeaves = R"(name,gpus,leaf,spine,labels
c1,1,c,s2,n=c1
a1,1,a,s1,n=a1
b1,1,b,s1,n=b1
c2,1,c,s2,n=c2
a2,1,a,s1,n=a2
b2,1,b,s1,n=b2
c3,1,c,s2,n=c3
b3,1,b,s1,n=b3
c4,1,c,s2,n=c4
)";

/// `more` follows jobs that hold the nodes named until these times, and are named after them.
std::string busy(std::initializer_list<std::pair<const char*, const char*>> nodes,
                 std::string_view more) {
  std::string jobs =
      "name,submit,duration,workers,gpus,priority,require,node_selector,time_limit\n";
  for (const auto& [node, duration] : nodes)
    jobs += fmt::format("{0},0,{1},1,1,0,,n={0},{1}\n", node, duration);
  return jobs + std::string(more);
}

TEST(Network, AGangTakesTheTightestDomainWithTheLeastToSpare) {
  const auto where = [](int workers) {
    return Scenario(kLeaves, fmt::format("name,workers,gpus\ng,{},1\n", workers)).where.at("g");
  };
  EXPECT_EQ(where(2), "a1:0 a2:0");
  EXPECT_EQ(where(3), "b1:0 b2:0 b3:0");
  EXPECT_EQ(where(4), "c1:0 c2:0 c3:0 c4:0");
  EXPECT_EQ(where(5), "a1:0 a2:0 b1:0 b2:0 b3:0");
}

TEST(Network, AGangThatMustSpreadSparesTheLargestDomain) {
  const Scenario run("name,count,gpus,leaf\na,8,1,a\nb,5,1,b\nc,4,1,c\n",
                     "name,submit,workers,gpus,require\nwide,0,9,1,\nlater,1,8,1,leaf\n");
  EXPECT_EQ(run.when.at("later"), 1);
}

TEST(Network, ABaselineKeepsCloseOnlyThoseThatAsk) {
  const auto where = [](std::string_view prefer) {
    return Scenario(kLeaves, fmt::format("name,workers,gpus,prefer\ng,2,1,{}\n", prefer),
                    without_waiting("binpack"))
        .where.at("g");
  };
  EXPECT_EQ(where(""), "c1:0 a1:0");
  EXPECT_EQ(where("leaf"), "a1:0 a2:0");
}

TEST(Network, AGangWaitsForWhatItRequiresAndSaysSo) {
  const Scenario run(kLeaves,
                     busy({{"b1", "1h"}, {"c1", "2h"}, {"c2", "2h"}}, "g,1,1h,3,1,0,leaf,,\n"),
                     {.explain = "g"});
  EXPECT_EQ(run.when.at("g"), 3600);
  EXPECT_THAT(run.outcome.explanation,
              Contains(HasSubstr("room for 2 of 3 workers within one leaf domain")));
  EXPECT_THAT(run.outcome.explanation,
              Contains(HasSubstr("starts on 3 nodes of leaf b: no one node could hold it")));
}

TEST(Network, AGangLargerThanAnyDomainThatItRequiresCanNeverFit) {
  EXPECT_EQ(Scenario(kLeaves, "name,workers,gpus,require\ng,5,1,leaf\n").dropped.at("g"),
            "can never fit: room for 4 of 5 workers within one leaf domain (c)");
}

TEST(Network, GroupsKeepToADomainEachWithConsecutiveRanks) {
  const Scenario run(kLeaves, "name,workers,gpus,group_size,group_require\ng,8,1,2,leaf\n");
  EXPECT_EQ(run.where.at("g"), "c1:0 c2:0 c3:0 c4:0 a1:0 a2:0 b1:0 b2:0");
}

TEST(Network, AnElasticGangStartsWhereItCanGrowAndGrowsOnlyThere) {
  const auto life = [](int most) {
    return Scenario(kLeaves,
                    fmt::format("name,workers,min_workers,gpus,require\ng,{},2,1,leaf\n", most))
        .life.at("g");
  };
  EXPECT_EQ(life(3), "start@0 grow1@0");
  EXPECT_EQ(life(9), "start@0 grow2@0");
}

TEST(Network, SmallJobsFillUsedRacksAndKeepTheRestWhole) {
  // The nodes of a rack are far apart in the cluster's order.
  std::string cluster = "name,topology,nvlink\n";
  for (int node = 0; node < 72; ++node) cluster += fmt::format("n{},gb200,r{}\n", node, node % 4);
  std::string jobs = "name,submit,workers,gpus,require\n";
  for (int pod = 0; pod < 72; ++pod) jobs += fmt::format("pod{0},{0},1,1,\n", pod);
  for (int gang = 0; gang < 3; ++gang) jobs += fmt::format("rack{},100,18,4,nvlink\n", gang);
  EXPECT_THAT(Scenario(cluster, jobs).dropped, IsEmpty());
  EXPECT_EQ(Scenario(cluster, jobs, without_waiting("binpack")).dropped.size(), 3);
}

TEST(Network, AStreamOfSmallJobsCannotKeepAGangFromItsDomain) {
  std::string jobs = "name,submit,duration,workers,gpus,require\ng,3000,1h,4,1,leaf\n";
  for (int job = 0; job < 2000; ++job) jobs += fmt::format("s{},{},900,1,1,\n", job, job * 90);
  EXPECT_LT(Scenario(kLeaves, jobs).when.at("g"), 4 * 3600);
  EXPECT_GT(Scenario(kLeaves, jobs, in_order("skip")).when.at("g"), 40 * 3600);
}

TEST(Network, EvictionsClearTheRequiredDomainThoughOthersHaveRoom) {
  const Scenario run(kLeaves,
                     busy({{"b1", "1d"}, {"c1", "1d"}, {"c2", "1d"}}, "g,1h,1h,3,1,9,leaf,,\n"),
                     {.preemption = {.by_priority = true}});
  EXPECT_EQ(run.when.at("g"), 3600);
  EXPECT_THAT(run.disturbed, ElementsAre(AnyOf("b1", "c1", "c2")));
}

TEST(Network, NobodyIsEvictedForAMerePreference) {
  const Scenario run(kLeaves,
                     busy({{"b1", "1d"}, {"c1", "1d"}, {"c2", "1d"}}, "g,1h,1h,3,1,9,,,\n"),
                     {.preemption = {.by_priority = true}});
  EXPECT_EQ(run.when.at("g"), 3600);
  EXPECT_THAT(run.disturbed, IsEmpty());
}

TEST(Network, AMoveNeverSpreadsAGang) {
  // Only leaf c can take the large gang, and the small one is in it.
  const auto run = [](const char* b2_until) {
    return Scenario(kLeaves,
                    busy({{"a1", "1d"}, {"b1", "1d"}, {"b2", b2_until}},
                         "small,1,12h,2,1,0,,,\nlarge,1h,1h,4,1,0,leaf,,\n"),
                    {.defrag = {true, 1.0}});
  };
  EXPECT_THAT(run("100").disturbed, ElementsAre("small"));
  EXPECT_THAT(run("1d").disturbed, IsEmpty());
}

/// A gang of two waits, and after eight hours has room in two leaves.
Scenario pair_waiting(const char* a2_until) {
  return {kLeaves, busy({{"a1", "8h"},
                         {"b1", "8h"},
                         {"a2", a2_until},
                         {"b2", "9d"},
                         {"b3", "9d"},
                         {"c1", "9d"},
                         {"c2", "9d"},
                         {"c3", "9d"},
                         {"c4", "9d"}},
                        "g,1,1h,2,1,0,,,1d\nrival,30000,30d,1,1,0,,,\n")};
}

TEST(Network, AGangThatHasWaitedHoldsOutAQuarterLongerForCloserRoom) {
  const Scenario soon = pair_waiting("9h");
  EXPECT_EQ(soon.where.at("g"), "a1:0 a2:0");
  EXPECT_EQ(soon.when.at("g"), 9 * 3600);
}

TEST(Network, AGangThatHoldsOutInVainStillHasItsRoom) {
  const Scenario run = pair_waiting("12h");
  EXPECT_EQ(run.where.at("g"), "a1:0 b1:0");
  EXPECT_EQ(run.when.at("g"), 10 * 3600);
}

TEST(Network, AGangDoesNotHoldOutForJobsThatShouldRunOn) {
  EXPECT_EQ(pair_waiting("9d").when.at("g"), 8 * 3600);
}

TEST(Network, AGangThatHasNotWaitedNeverHoldsOut) {
  const Scenario run(kLeaves,
                     busy({{"b1", "10"}, {"c1", "1d"}, {"c2", "1d"}}, "g,1,1h,3,1,0,,,\n"));
  EXPECT_EQ(run.when.at("g"), 1);
}

TEST(Network, AGangAndALooseJobKeepToAUsedSpine) {
  const Scenario run("name,count,gpus,leaf,spine\nx,3,1,x,s1\ny,4,1,y,s1\nz,4,1,z,s2\nw,4,1,w,s2\n",
                     R"(name,submit,workers,gpus,require,node_selector
first,0,4,1,,leaf=z
loose,1,1,1,,
gang,2,2,1,,
spine,3,7,1,spine,
)");
  EXPECT_EQ(run.when.at("spine"), 3);
}

TEST(Network, ANodeWithoutGpusDoesNotHideTheRoomInItsLeaf) {
  const Scenario run(
      "name,count,gpus,gpu_model,leaf\nfree,4,8,A100,a\ncpu,1,0,,b\nused,4,8,A100,b\n",
      "name,submit,workers,gpus,require,node_selector\nx,0,1,8,,leaf=b\ng,1,2,8,,\nleaf,2,4,8,leaf,"
      "\n");
  EXPECT_EQ(run.when.at("leaf"), 2);
}

TEST(Network, AnElasticGangThatGrowsAtOnceLiesAsARigidOneDoes) {
  const auto outcome = [](std::string_view cluster, std::string_view jobs) {
    return Scenario(cluster, fmt::format("name,submit,workers,min_workers,gpus\n{}", jobs)).outcome;
  };
  const Outcome leaves =
      outcome("name,count,gpus,leaf\na,4,8,a\nb,4,8,b\nc,4,8,c\n", "x,0,3,3,8\ng,1,8,1,8\n");
  EXPECT_EQ(leaves.by_level.at(1).too_wide, 0);
  EXPECT_EQ(outcome("name,topology\nn,dgx-1\n", "g,0,6,2,1\n").bandwidth_percent_of_best, 100);
}

TEST(Links, GangsGoToTheBetterLinkedKindOfMachine) {
  for (const char* leaf : {"a", "b"}) {
    const std::string cluster = fmt::format(
        "name,count,topology,gpu_model,leaf\nslow,4,pcie,A100,a\nfast,4,dgx-a100,A100,{}\n", leaf);
    for (const char* shape : {"2,4", "2,8", "8,1", "16,1"}) {
      const Scenario run(cluster, fmt::format("name,workers,gpus\ng,{}\n", shape));
      EXPECT_THAT(run.where.at("g"), testing::Not(HasSubstr("slow"))) << shape;
    }
  }
}

TEST(Links, RanksOnOneNodeFollowItsRing) {
  for (const char* shape : {"2,4", "4,2", "8,1"}) {
    const Inputs inputs =
        parse_inputs("name,topology\nn,dgx-1\n", fmt::format("name,workers,gpus\ng,{}\n", shape));
    std::string ring = Scenario(inputs, {}).where.at("g");
    std::erase_if(ring, [](char letter) { return letter < '0' || letter > '7'; });
    ASSERT_EQ(ring.size(), 8);
    for (std::size_t rank = 0; rank < ring.size(); ++rank) {
      const Link& hop =
          inputs.cluster.nodes[0].links->link(ring[rank] - '0', ring[(rank + 1) % 8] - '0');
      EXPECT_EQ(hop.path, Path::kNvLink) << ring;
    }
  }
}

TEST(Links, WorkersOnOneNodeAreChosenTogether) {
  const Scenario run("name,topology\nn,bridged-pairs\n",
                     "name,submit,workers,gpus\none,0,1,1\ngang,1,2,1\npairs,2,2,2\n");
  std::set<int> bridges;
  const auto add = [&](char a, char b) {
    EXPECT_EQ((a - '0') / 2, (b - '0') / 2);
    bridges.insert((a - '0') / 2);
  };
  const std::string& gang = run.where.at("gang");
  const std::string& pairs = run.where.at("pairs");
  add(gang.at(2), gang.at(6));
  add(pairs.at(2), pairs.at(4));
  add(pairs.at(8), pairs.at(10));
  EXPECT_EQ(bridges.size(), 3);
}

TEST(Links, OfEqualVictimsThoseOnOneBridgeAreEvicted) {
  // Jobs 1 and 2 are the first that may go, and are on different bridges.
  std::string jobs = "name,submit,gpus,priority\n";
  for (int job = 0; job < 8; ++job) jobs += fmt::format("j{0},{0},1,{1}\n", job, job == 0 ? 9 : 0);
  const Scenario run("name,topology\nn,bridged-pairs\n", jobs + "pair,1h,2,9\n",
                     {.preemption = {.by_priority = true}});
  EXPECT_THAT(run.disturbed, UnorderedElementsAre("j2", "j3"));
}

}  // namespace
}  // namespace berth
