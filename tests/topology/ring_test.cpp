#include "berth/topology/ring.hpp"

#include <array>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/link_graphs.hpp"

namespace berth {
namespace {

double bandwidth(std::string_view machine, const GpuList& gpus) {
  return ring_through(*built_in(machine), gpus).bandwidth;
}

std::vector<Link> hops(const LinkGraph& graph, const Ring& ring) {
  std::vector<Link> all;
  for (auto from = ring.gpus.back(); const auto to : ring.gpus) {
    all.push_back(graph.link(std::exchange(from, to), to));
  }
  return all;
}

TEST(Ring, AddsUpOverLanesOfItsOwnButNotOverASwitch) {
  EXPECT_EQ(bandwidth("dgx-1", first_gpus(8)), 300);
  EXPECT_EQ(bandwidth("dgx-1", {0, 1, 2, 3}), 200);
  EXPECT_EQ(bandwidth("dgx-1", {0, 1, 2}), 100);
  EXPECT_EQ(bandwidth("dgx-1", {0, 3}), 100);
  EXPECT_EQ(bandwidth("dgx-1", {0, 1}), 50);
  EXPECT_EQ(bandwidth("dgx-1", {1, 2, 5}), 16);
  EXPECT_EQ(bandwidth("dgx-1", {4}), 0);
  EXPECT_EQ(bandwidth("dgx-h100", {2, 7}), 900);
  EXPECT_EQ(bandwidth("dgx-h100", first_gpus(8)), 900);
  const LinkGraph mesh = graph_of(8, [](int, int) { return Link{Path::kXgmi, 1, 128}; });
  EXPECT_EQ(ring_through(mesh, first_gpus(8)).bandwidth, 7 * 128);
}

TEST(Ring, KeepsFastLinksBetweenNeighboursThoughASlowOneSetsThePace) {
  const LinkGraph graph =
      graph_of(6, [](int a, int b) { return a - b == 3 ? nvlink(4) : Link{Path::kPhb, 0, 24}; });
  const Ring ring = ring_through(graph, first_gpus(6));
  EXPECT_EQ(ring.bandwidth, 24);
  EXPECT_FALSE(ring.on_fabric);
  EXPECT_EQ(std::ranges::count(hops(graph, ring), nvlink(4)), 3);
}

TEST(Ring, FindsItsWayRoundALargeTorus) {
  const LinkGraph torus = graph_of(36, [](int a, int b) {
    const auto apart = [](int x, int y) { return std::min((x - y + 6) % 6, (y - x + 6) % 6); };
    return apart(a % 6, b % 6) + apart(a / 6, b / 6) == 1 ? nvlink(1) : Link{Path::kSys, 0, 16};
  });
  const Ring ring = ring_through(torus, first_gpus(36));
  EXPECT_GE(ring.bandwidth, 100);
  EXPECT_THAT(hops(torus, ring), testing::Each(nvlink(1)));
}

// Over all free sets larger than the job, with 25 GB/s for an NVLink and 12 for PCIe.
TEST(Ring, OftenDisagreesWithThePairSumOnADgx1) {
  const LinkGraph graph = *built_in("dgx-1");
  const auto sum_of = [&](GpuSet set) {
    int sum = 0;
    for (const GpuSet pair : subsets(set, 2)) {
      const int lanes = graph.link(list_of(pair)[0], list_of(pair)[1]).lanes;
      sum += lanes > 0 ? 25 * lanes : 12;
    }
    return sum;
  };
  // States; those where all best sums have fewer rings; those where one needlessly has none.
  const auto tally = [&](int count) {
    std::array<int, 3> row{};
    for (GpuSet free = 0; free < 256; ++free) {
      if (std::popcount(free) <= count) continue;
      std::map<int, std::vector<double>> by_sum;
      double best = 0;
      for (const GpuSet set : subsets(free, count)) {
        const Ring ring = ring_through(graph, list_of(set));
        best =
            std::max(best, by_sum[sum_of(set)].emplace_back(ring.on_fabric ? ring.bandwidth : 0));
      }
      const auto [least, most] = std::ranges::minmax(by_sum.rbegin()->second);
      ++row[0];
      if (most < best) ++row[1];
      if (least == 0 && best > 0) ++row[2];
    }
    return row;
  };
  EXPECT_THAT(tally(3), testing::ElementsAre(163, 24, 24));
  EXPECT_THAT(tally(4), testing::ElementsAre(93, 12, 34));
  EXPECT_THAT(tally(5), testing::ElementsAre(37, 21, 21));
  EXPECT_THAT(tally(6), testing::ElementsAre(9, 4, 0));
}

RC_GTEST_PROP(Ring, IsWhatTryingEveryOrderGives, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  LinkGraph graph = random_graph(8, random);
  graph.switched = random() % 4 == 0;
  GpuList gpus = first_gpus(8);
  std::ranges::shuffle(gpus, random);
  gpus.resize(2 + random() % 5);

  const Ring ring = ring_through(graph, gpus);
  RC_ASSERT(ring.bandwidth == plain_ring(graph, gpus));
  RC_ASSERT(std::ranges::is_permutation(ring.gpus, gpus));
  const Link slowest = std::ranges::min(hops(graph, ring), {}, &Link::bandwidth);
  RC_ASSERT(ring.on_fabric == is_fabric(slowest.path));
  RC_ASSERT((ring.on_fabric || ring.bandwidth == slowest.bandwidth));
}

}  // namespace
}  // namespace berth
