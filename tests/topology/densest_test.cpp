#include "berth/topology/densest.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/topology/densest/branch_and_bound.hpp"
#include "berth/topology/densest/greedy.hpp"
#include "berth/topology/densest/parts.hpp"
#include "berth/topology/twins.hpp"
#include "support/data.hpp"
#include "support/link_cases.hpp"

namespace berth {
namespace {

using testing::ElementsAre;

constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();
/// For each seed of a property.
constexpr int kDraws = 10;

/// Tries every set, the lowest-numbered first.
Subgraph brute_force(const LinkCase& c) {
  std::vector<char> taken(c.free.size());
  std::fill_n(taken.begin(), c.count, 1);
  Subgraph best{.pair_sum = -1};
  do {
    Subgraph set;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      if (taken[i] == 0) continue;
      for (const std::uint16_t gpu : set.gpus)
        set.pair_sum += c.graph.link(gpu, c.free[i]).bandwidth;
      set.gpus.push_back(c.free[i]);
    }
    if (set.pair_sum > best.pair_sum * (1 + 1e-12)) best = set;
  } while (std::ranges::prev_permutation(taken).found);
  return best;
}

class Draws {
 public:
  explicit Draws(std::uint64_t seed) : random_(seed) {}

  int between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }

  /// Nested domains with one bandwidth for each level, scattered over the numbers. The innermost
  /// may be irregular.
  LinkGraph tiers(int gpus) {
    const std::vector<int> places = numbers(gpus, 26);
    const bool irregular = between(0, 1) == 1;
    const double unit = between(0, 1) == 1 ? 0.1 : 8;
    return weighted_graph(gpus, [&](int a, int b) {
      const int rack = places[a] / 9;
      if (rack != places[b] / 9) return unit;
      if (places[a] / 3 == places[b] / 3) return unit * (irregular ? between(0, 9) : 6);
      return unit * (2 + rack + (irregular ? between(0, 1) : 0));
    });
  }

  /// Classes of twins, with any bandwidths within and between them.
  LinkGraph twins(int gpus) {
    const std::vector<int> classes = numbers(gpus, 4);
    const std::vector<int> bandwidths = numbers(25, 3);
    return weighted_graph(gpus, [&](int a, int b) {
      return 0.7 *
             bandwidths[5 * std::min(classes[a], classes[b]) + std::max(classes[a], classes[b])];
    });
  }

  LinkGraph graph(int gpus) {
    switch (between(0, 5)) {
      case 0:
        return noisy_islands(gpus, between(1, 4), random_);
      case 1:
        return tiers(gpus);
      case 2:
        return twins(gpus);
      case 3:
        return weighted_graph(gpus,
                              [&, most = between(0, 2)](int, int) { return between(0, most); });
      case 4:  // Closer than the search's weights resolve.
        return weighted_graph(gpus, [&](int, int) { return 900 + 1e-5 * between(0, 9); });
      default:
        return weighted_graph(gpus, [&](int, int) { return std::pow(10.0, between(-3, 6)); });
    }
  }

  LinkCase partly_busy(LinkGraph graph, int most_free) {
    const GpuList all = first_gpus(graph.gpus);
    LinkCase result{std::move(graph)};
    const int free = between(1, std::min(most_free, result.graph.gpus));
    std::ranges::sample(all, std::back_inserter(result.free), free, random_);
    result.count = between(1, free);
    return result;
  }

 private:
  std::vector<int> numbers(int count, int most) {
    std::vector<int> result(count);
    for (int& number : result) number = between(0, most);
    return result;
  }

  std::mt19937_64 random_;
};

bool is_valid(const LinkCase& c, const Subgraph& set) {
  return std::ssize(set.gpus) == c.count && std::ranges::is_sorted(set.gpus) &&
         std::ranges::includes(c.free, set.gpus) && set.pair_sum == pair_sum(c.graph, set.gpus);
}

RC_GTEST_PROP(Densest, IsTheLowestNumberedOfTheBestSets, (std::uint64_t seed)) {
  Draws draws(seed);
  for (int i = 0; i < kDraws; ++i) {
    const LinkCase c = draws.partly_busy(draws.graph(draws.between(1, 40)), 12);
    const Subgraph found = densest(c.graph, c.free, c.count);
    const Subgraph best = brute_force(c);
    RC_ASSERT(found.exact);
    RC_ASSERT(found.gpus == best.gpus);
    RC_ASSERT(found.pair_sum == best.pair_sum);
  }
}

RC_GTEST_PROP(Densest, AgreesWithBruteForceOnAFewOfManyGpus, (std::uint64_t seed)) {
  Draws draws(seed);
  const int gpus = draws.between(17, 32);
  const int few = draws.between(2, 3);
  const LinkCase c{draws.graph(gpus), first_gpus(gpus), draws.between(0, 1) == 1 ? few : gpus - 2};
  const Subgraph found = densest(c.graph, c.free, c.count);
  RC_ASSERT(found.exact);
  RC_ASSERT(found.gpus == brute_force(c).gpus);
}

RC_GTEST_PROP(DensestByParts, IsTheLowestNumberedOfTheBestSets, (std::uint64_t seed)) {
  Draws draws(seed);
  for (int i = 0; i < kDraws; ++i) {
    // Past 64 GPUs, a set takes several words.
    const int gpus = draws.between(1, 140);
    const LinkCase c = draws.partly_busy(i % 2 == 0 ? draws.tiers(gpus) : draws.graph(gpus), 12);
    const Subgraph found = densest_by_parts(c.graph, c.free, c.count).value_or(Subgraph{});
    RC_ASSERT(is_valid(c, found));
    RC_ASSERT(found.gpus == brute_force(c).gpus);
  }
}

TEST(DensestByParts, GivesUpOnIrregularPartsThatAreTooLargeOrTooMany) {
  const auto answers = [](int parts, int size) {
    const LinkGraph graph = weighted_graph(
        parts * size, [&](int a, int b) { return a / size == b / size ? 100 + a + b : 8; });
    return densest_by_parts(graph, first_gpus(graph.gpus), 4).has_value();
  };
  EXPECT_TRUE(answers(2, 16));
  EXPECT_FALSE(answers(2, 17));
  EXPECT_FALSE(answers(17, 16));
}

RC_GTEST_PROP(BranchAndBound, ClaimsNoProofThatItsBudgetCutShort, (std::uint64_t seed)) {
  Draws draws(seed);
  for (int i = 0; i < kDraws; ++i) {
    const LinkCase c = draws.partly_busy(draws.graph(12), 12);
    std::int64_t budget = draws.between(0, 400);
    const Subgraph found = branch_and_bound(c.graph, c.free, c.count, budget);
    if (found.exact) RC_ASSERT(found.gpus == brute_force(c).gpus);
    if (!found.gpus.empty()) RC_ASSERT(is_valid(c, found));
  }
}

RC_GTEST_PROP(GrowAndSwap, LeavesNoSwapThatGains, (std::uint64_t seed)) {
  Draws draws(seed);
  const LinkCase c = draws.partly_busy(draws.graph(40), 40);
  RC_PRE(c.count > 1 && c.count < std::ssize(c.free));
  const Subgraph found = grow_and_swap(c.graph, c.free, c.count, draws.between(1, 8));
  RC_ASSERT(is_valid(c, found));
  for (int place = 0; place < c.count; ++place) {
    GpuList swapped = found.gpus;
    for (const std::uint16_t gpu : c.free) {
      if (std::ranges::binary_search(found.gpus, gpu)) continue;
      swapped[place] = gpu;
      RC_ASSERT(pair_sum(c.graph, swapped) <= found.pair_sum * (1 + 1e-4));
    }
  }
}

RC_GTEST_PROP(Twins, AreJustThoseWithEqualLinksToTheOthers, (std::uint64_t seed)) {
  Draws draws(seed);
  const LinkCase c = draws.partly_busy(seed % 2 == 0 ? draws.twins(12) : draws.graph(12), 12);
  const GpuList firsts = first_twins(c.graph, c.free);
  for (std::size_t a = 0; a < c.free.size(); ++a) {
    RC_ASSERT(firsts[a] <= a && firsts[firsts[a]] == firsts[a]);
    for (std::size_t b = 0; b < a; ++b) {
      const bool alike = std::ranges::all_of(c.free, [&](std::uint16_t other) {
        return other == c.free[a] || other == c.free[b] ||
               c.graph.link(c.free[a], other) == c.graph.link(c.free[b], other);
      });
      RC_ASSERT((firsts[a] == firsts[b]) == alike);
    }
  }
}

TEST(Twins, AreFoundAmongSoManyThatRowsAreHashed) {
  // Scattered classes, and one link that parts two GPUs from theirs.
  constexpr int kGpus = 300;
  constexpr int kClasses = 7;
  LinkGraph graph =
      weighted_graph(kGpus, [](int a, int b) { return (a % kClasses + 1) * (b % kClasses + 1); });
  graph.links[298 * kGpus + 299].lanes = graph.links[299 * kGpus + 298].lanes = 5;
  const GpuList firsts = first_twins(graph, first_gpus(kGpus));
  for (int gpu = 0; gpu < kGpus; ++gpu) EXPECT_EQ(firsts[gpu], gpu < 298 ? gpu % kClasses : gpu);
}

TEST(Twins, DifferByPathAsWellAsBandwidth) {
  LinkGraph graph = weighted_graph(3, [](int, int) { return 32; });
  graph.links[1].path = graph.links[3].path = Path::kPix;
  EXPECT_THAT(first_twins(graph, first_gpus(3)), ElementsAre(0, 0, 2));
}

TEST(Densest, ProvesSixteenGpusThatNoBoundTellsApart) {
  std::mt19937_64 random(1);
  const LinkGraph graph = weighted_graph(16, [&](int, int) { return 900 + 1e-6 * jitter(random); });
  for (int count = 1; count <= 16; ++count) {
    EXPECT_TRUE(densest(graph, first_gpus(16), count).exact) << count;
  }
}

TEST(Densest, TakesBandwidthsOfAnyScale) {
  for (const double unit : {1e-320, 1e-30, 1e30, 1e300}) {
    const LinkGraph graph = weighted_graph(200, [&](int a, int b) { return unit * (a + b); });
    EXPECT_THAT(densest(graph, first_gpus(6), 3).gpus, ElementsAre(3, 4, 5)) << unit;
    EXPECT_THAT(densest(graph, first_gpus(200), 3).gpus, ElementsAre(197, 198, 199)) << unit;
  }
}

TEST(Densest, TakesTheFirstGpusOfAnAllToAllRack) {
  const Subgraph found =
      densest(weighted_graph(72, [](int, int) { return 1800; }), first_gpus(72), 8);
  EXPECT_TRUE(found.exact);
  EXPECT_EQ(found.gpus, first_gpus(8));
}

TEST(Densest, UsesTwinsWhereNodesDoNotDivide) {
  // Four nodes in a line. Without twins, millions of sets would tie.
  const LinkGraph graph =
      weighted_graph(32, [](int a, int b) { return std::array{900, 50, 25, 10}[b / 8 - a / 8]; });
  const Subgraph found = densest(graph, first_gpus(32), 12);
  EXPECT_TRUE(found.exact);
  EXPECT_EQ(found.gpus, first_gpus(12));
}

/// 32 nodes, of which only those numbered 3, 7, 11... have all 8 GPUs free.
GpuList every_fourth_node_whole() {
  GpuList free;
  for (const std::uint16_t gpu : first_gpus(256)) {
    if (gpu % 8 != 0 || gpu / 8 % 4 == 3) free.push_back(gpu);
  }
  return free;
}

TEST(Densest, ProvesTheFullestNodesOfACluster) {
  const LinkGraph graph =
      weighted_graph(256, [](int a, int b) { return a / 8 == b / 8 ? 900 : 8; });
  const Subgraph found = densest(graph, every_fourth_node_whole(), 18);
  EXPECT_TRUE(found.exact);
  EXPECT_THAT(found.gpus,
              ElementsAre(1, 2, 24, 25, 26, 27, 28, 29, 30, 31, 56, 57, 58, 59, 60, 61, 62, 63));
}

TEST(Densest, FindsTheFullestNodesOfANoisyCluster) {
  std::mt19937_64 random(1);
  const LinkGraph graph = weighted_graph(
      256, [&](int a, int b) { return (a / 8 == b / 8 ? 900 : 8) * jitter(random); });
  const Subgraph found = densest(graph, every_fourth_node_whole(), 32);
  EXPECT_FALSE(found.exact);
  ASSERT_EQ(found.gpus.size(), 32);
  for (std::size_t i = 0; i < 32; i += 8) EXPECT_EQ(found.gpus[i] / 8, found.gpus[i + 7] / 8);
}

TEST(Densest, SaysThatItPassedItsBudgetAndIsCloseAllTheSame) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 12; ++i) {
    const LinkCase c{noisy_islands(72, 2 + i % 3, random), first_gpus(72), 8};
    const Subgraph found = densest(c.graph, c.free, c.count);
    std::int64_t budget = kNoLimit;
    EXPECT_FALSE(found.exact);
    EXPECT_TRUE(is_valid(c, found));
    EXPECT_GT(found.pair_sum, 0.99 * branch_and_bound(c.graph, c.free, c.count, budget).pair_sum);
  }
}

TEST(Densest, IsExactOnThePublishedCases) {
  const auto folder = shared_data("dense-subgraph");
  if (!folder) GTEST_SKIP() << "the published cases are not here";
  for (const auto& [file, count] :
       {std::pair{"cases_1000.jsonl", 1000}, {"timing_cases.jsonl", 6}}) {
    const PublishedCases published(*folder / file);
    ASSERT_EQ(std::ssize(published.cases), count);
    for (int i = 0; i < count; ++i) {
      const LinkCase& c = published.cases[i];
      const Subgraph found = densest(c.graph, c.free, c.count);
      EXPECT_TRUE(found.exact && is_valid(c, found)) << file << ' ' << i;
      EXPECT_NEAR(found.pair_sum / published.records[i].at("optimum").get<double>(), 1, 1e-12)
          << file << ' ' << i;
    }
  }
}

}  // namespace
}  // namespace berth
