#include "berth/topology/chooser.hpp"

#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/link_graphs.hpp"

namespace berth {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

GpuList chosen(const LinkGraph& graph, const GpuList& free, int count,
               Objective objective = Objective::kRing) {
  return Chooser(graph).choose(free, count, objective).ring.gpus;
}

GpuList all_but(int gpus, const std::set<int>& busy) {
  GpuList free = first_gpus(gpus);
  free.erase(std::ranges::remove_if(free, [&](int gpu) { return busy.contains(gpu); }).begin(),
             free.end());
  return free;
}

TEST(Chooser, PrefersARingToALargerSum) {
  const auto graph = built_in("dgx-1");
  EXPECT_THAT(chosen(*graph, {0, 1, 2, 5}, 3), UnorderedElementsAre(0, 1, 2));
  EXPECT_THAT(chosen(*graph, {0, 1, 2, 5}, 3, Objective::kSum), UnorderedElementsAre(1, 2, 5));
}

TEST(Chooser, LeavesBridgesWhole) {
  const LinkGraph crossed =
      graph_of(6, [](int a, int b) { return a - b == 3 ? nvlink(2) : Link{Path::kPhb, 0, 24}; });
  EXPECT_THAT(chosen(crossed, {1, 2, 3, 4, 5}, 1), ElementsAre(3));
  EXPECT_THAT(chosen(crossed, {1, 2, 3, 4, 5}, 2), ElementsAre(1, 4));
  EXPECT_THAT(chosen(crossed, {1, 2, 3, 4, 5}, 3), UnorderedElementsAre(1, 3, 4));
}

TEST(Chooser, TakesTheSmallestIslandThatIsAboutAsFast) {
  for (const int gpus : {16, 72, 256}) {
    for (const double noise : {0.0, 0.04}) {
      EXPECT_THAT(chosen(islands(gpus, 8, noise), all_but(gpus, {8, 9, 11, 13}), 4),
                  UnorderedElementsAre(10, 12, 14, 15))
          << gpus << " GPUs, noise " << noise;
    }
  }
}

TEST(Chooser, FallsBackOnNumaNodesAndNicsWhereLinksAreAlike) {
  for (const int gpus : {8, 72}) {
    LinkGraph graph = graph_of(gpus, [](int, int) { return nvlink(18); });
    graph.switched = true;
    for (int gpu = 0; gpu < gpus; ++gpu) graph.numa_nodes[gpu] = gpu / 4;
    EXPECT_THAT(chosen(graph, all_but(gpus, {5}), 3), ElementsAre(4, 6, 7));
    EXPECT_THAT(chosen(graph, all_but(gpus, {1}), 4), ElementsAre(4, 5, 6, 7));
    graph.nics = {{"mlx5_0", std::vector(gpus, Path::kSys)}};
    graph.nics[0].paths[6] = Path::kPix;
    EXPECT_THAT(chosen(graph, first_gpus(gpus), 1), ElementsAre(6));
    EXPECT_TRUE(Chooser(graph).choose(first_gpus(gpus), 5).exact);
  }
}

TEST(Chooser, SaysWhenItPassedItsBudget) {
  const LinkGraph graph = islands(256, 32, 0.04);
  Chooser chooser(graph);
  const Choice& choice = chooser.choose(all_but(256, {0, 40, 70, 100, 170, 200, 230}), 32);
  EXPECT_FALSE(choice.exact);
  EXPECT_EQ(std::ranges::min(choice.ring.gpus), 128);
  EXPECT_EQ(std::ranges::max(choice.ring.gpus), 159);
}

RC_GTEST_PROP(Chooser, ClosesARingOnManyBoardsIfOneBoardCan, (std::uint64_t seed)) {
  constexpr int kBoards = 4;
  const auto board = built_in("dgx-1");
  const LinkGraph graph = graph_of(8 * kBoards, [&](int a, int b) {
    return a / 8 == b / 8 ? board->link(a % 8, b % 8) : nominal_link(Path::kSys);
  });
  std::mt19937_64 random(seed);
  const GpuSet free = (random() | set_of(GpuList{0, 4, 8, 12, 16, 24})) & all_gpus(graph.gpus);
  const int count = 2 + static_cast<int>(random() % 5);
  bool can = false;
  for (int first = 0; first < graph.gpus; first += 8) {
    for (const GpuSet set : subsets(free & all_gpus(8) << first, count)) {
      can = can || ring_through(graph, list_of(set)).on_fabric;
    }
  }
  RC_ASSERT(Chooser(graph).choose(list_of(free), count).ring.on_fabric == can);
}

TEST(Chooser, MeasuresAShortfallAgainstTheIdleMachine) {
  const auto graph = built_in("dgx-1");
  Chooser chooser(*graph);
  EXPECT_EQ(chooser.shortfall(GpuList{0, 1, 3}, 2), 0);
  EXPECT_EQ(chooser.shortfall(GpuList{0, 1}, 2), 0.5);
  EXPECT_EQ(chooser.shortfall(GpuList{0, 1}, 3), 1);
  EXPECT_EQ(chooser.shortfall(GpuList{5}, 1), 0);
}

TEST(Chooser, GivesItsReasons) {
  const LinkGraph graph =
      graph_of(4, [](int a, int b) { return a - b == 2 ? nvlink(2) : Link{Path::kPhb, 0, 25}; });
  Chooser chooser(graph);
  EXPECT_THAT(
      chooser.reasons(first_gpus(4), 2, Objective::kRing),
      ElementsAre("a ring of 100 GB/s over NVLink, the best that this machine has for 2 GPUs",
                  "leaves GPUs 1,3 a ring of 100 GB/s over NVLink"));
  EXPECT_THAT(chooser.reasons(first_gpus(2), 2, Objective::kRing),
              ElementsAre("no other GPU is free",
                          "a ring of 25 GB/s over PCIe, 25% of what the idle machine has"));
  EXPECT_THAT(chooser.reasons(first_gpus(4), 2, Objective::kSum),
              ElementsAre("their links add up to 100 GB/s, the most of any free set"));
}

TEST(Chooser, SpeaksOfTheBridgesThatItLeaves) {
  EXPECT_THAT(Chooser(*built_in("bridged-pairs")).reasons(all_but(8, {4}), 1, Objective::kRing),
              Contains("leaves 3 NVLink pairs whole, on GPUs 0-3,6,7"));
  EXPECT_THAT(Chooser(*built_in("dual-socket")).reasons(first_gpus(8), 4, Objective::kRing),
              Contains("leaves GPUs 4-7 a ring of 600 GB/s over NVLink"));
}

TEST(Chooser, NamesANearNicForEachGpuAndWhatItDoesNotKnow) {
  EXPECT_THAT(Chooser(*built_in("dgx-a100")).reasons(first_gpus(8), 8, Objective::kRing),
              Contains("nearest to NIC0, NIC1, NIC2, NIC3, NIC4, NIC5, NIC6, NIC7"));
  LinkGraph graph = islands(3, 3);
  graph.numa_nodes = {0, 0, std::nullopt};
  graph.nics = {{"NIC10", {Path::kPix, Path::kNode, Path::kSys}},
                {"NIC6", {Path::kNode, Path::kPix, Path::kSys}}};
  EXPECT_THAT(
      Chooser(graph).reasons(first_gpus(3), 3, Objective::kRing),
      testing::IsSupersetOf({"nearest to NIC6, NIC10", "every NIC is across sockets from GPU 2",
                             "no NUMA node is known for GPU 2"}));
}

TEST(Chooser, WritesALargeSumInFull) {
  EXPECT_THAT(Chooser(*built_in("gb200-nvl72")).reasons(first_gpus(72), 72, Objective::kSum),
              Contains(testing::HasSubstr("add up to 4600800 GB/s")));
}

TEST(Chooser, CountsSetsThatDifferByASymmetryAsOne) {
  const auto shapes = [](const LinkGraph& graph) {
    Chooser chooser(graph);
    std::set<GpuSet> all;
    for (GpuSet set = 0; set <= all_gpus(graph.gpus); ++set) all.insert(chooser.canonical(set));
    return all.size();
  };
  // Each island has 0 to 4 free, in either order; each of 8 pairs has 0 to 2.
  EXPECT_EQ(shapes(islands(8, 4)), 15);
  EXPECT_EQ(shapes(islands(16, 2)), 45);

  const LinkGraph large = islands(24, 8);
  Chooser chooser(large);
  EXPECT_EQ(chooser.canonical(set_of(GpuList{3, 7, 20})), set_of(GpuList{0, 1, 16}));
}

/// The most that disjoint groups of `size` among `free` have of ring bandwidth together.
// NOLINTNEXTLINE(misc-no-recursion): a level for each group.
double plain_packing(const std::vector<double>& rings, GpuSet free, int size) {
  double most = 0;
  for (const GpuSet set : subsets(free, size)) {
    most = std::max(most, rings[set] + plain_packing(rings, free - set, size));
  }
  return most;
}

RC_GTEST_PROP(Chooser, IsWhatTryingEverySetGives, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  const int gpus = 2 + static_cast<int>(random() % 5);
  const LinkGraph graph = random_graph(gpus, random);
  const GpuSet all = all_gpus(gpus);
  std::vector<double> rings;
  for (GpuSet set = 0; set <= all; ++set) rings.push_back(plain_ring(graph, list_of(set)));
  const auto widest = [&](GpuSet free, int count) {
    return rings[std::ranges::max(subsets(free, count), {}, [&](GpuSet it) { return rings[it]; })];
  };
  const auto worth = [&](GpuSet left) {
    double sum = 0;
    for (int size = 2; size <= gpus; ++size) {
      const double weight = size == 2 || size == 4 ? 1 : 0.125;
      sum += weight * size * plain_packing(rings, left, size) / widest(all, size);
    }
    return sum;
  };

  Chooser chooser(graph);
  for (int question = 0; question < 8; ++question) {
    const GpuSet free = 1 + random() % all;
    const int count = 1 + static_cast<int>(random() % std::popcount(free));
    const Choice choice = chooser.choose(list_of(free), count);
    const GpuSet taken = set_of(choice.ring.gpus);
    RC_ASSERT((choice.exact && std::popcount(taken) == count && (taken & ~free) == 0));
    RC_ASSERT(choice.ring.bandwidth == rings[taken]);
    RC_ASSERT(choice.widest == widest(free, count));
    RC_ASSERT(widest(chooser.canonical(free), count) == choice.widest);
    RC_ASSERT(rings[taken] >= 0.9 * choice.widest);
    for (const GpuSet other : subsets(free, count)) {
      if (rings[other] > 0.9 * choice.widest) {
        RC_ASSERT(worth(free - other) <= worth(free - taken) + 1e-4);
      }
    }
  }
}

RC_GTEST_PROP(Chooser, FindsAnIslandOnALargeMachineIfThereIsOne, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  const int island = 2 + static_cast<int>(random() % 11);
  const LinkGraph graph = islands(60, island, random() % 2 == 0 ? 0 : 0.04);
  const GpuSet half = random();
  const GpuSet free = (half | random() | 1) & all_gpus(60);
  int most = 0;
  for (int first = 0; first < 60; first += island) {
    most = std::max(most, std::popcount(free >> first & all_gpus(island)));
  }
  const int count = 1 + static_cast<int>(random() % std::min(std::popcount(free), 14));
  const Choice choice = Chooser(graph).choose(list_of(free), count);
  const GpuSet taken = set_of(choice.ring.gpus);
  RC_ASSERT((std::popcount(taken) == count && (taken & ~free) == 0));
  RC_ASSERT((choice.ring.bandwidth > 800) == (count > 1 && count <= most));
}

}  // namespace
}  // namespace berth
