// Links in the ledger, in berth's policy, and in the baselines that mind them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/link_churn.hpp"

namespace berth {
namespace {

using testing::ElementsAre;

Request whole(int gpus) { return {.gpus = gpus, .share = kWholeGpu}; }

/// A cluster on which the test says what is busy, and a policy places the rest.
class Floor {
 public:
  Floor(Cluster cluster, std::string_view policy)
      : cluster_(std::move(cluster)), placer_(cluster_, {find_policy(policy)}) {}
  Floor(int nodes, std::string_view machine, std::string_view policy = "berth")
      : Floor(cluster_of(nodes, built_in(machine)), policy) {}

  void occupy(int node, const GpuList& gpus) {
    const DemandId demand = placer_.enrol({{{1, whole(static_cast<int>(gpus.size()))}}});
    placer_.observe(JobId(jobs_++), demand, {Seat{.node = NodeId(node), .gpus = gpus}});
  }

  void expect(int gpus, int jobs) {
    const DemandId demand = placer_.enrol({{{1, whole(gpus)}}});
    for (int job = 0; job < jobs; ++job) placer_.expect(demand);
  }

  Seat place(const Request& request) {
    const auto job = JobId(jobs_++);
    EXPECT_TRUE(placer_.promise(job, placer_.enrol({{{1, request}}}), {}));
    placer_.redeem(job);
    return placer_.placement(job).at(0);
  }

  const Ledger& ledger() const { return placer_.ledger(); }
  const Cohort& cohort(int node) const { return ledger().index().cohort_of(NodeId(node)); }

 private:
  Cluster cluster_;
  NodePlacer placer_;
  int jobs_ = 0;
};

TEST(Links, MakeKindsByWhatTheyAreAndNotByName) {
  LinkGraph copy = *built_in("dgx-1");
  copy.name = "from a file";
  Cluster cluster = cluster_of(4, built_in("dgx-1"));
  cluster.nodes[1].links = std::make_shared<LinkGraph>(copy);
  cluster.nodes[2].links = built_in("dgx-h100");
  cluster.nodes[3].links = nullptr;
  const Ledger ledger(cluster);
  EXPECT_EQ(ledger.catalog().kinds().size(), 3);
  EXPECT_EQ(ledger.chooser(NodeId{0}), ledger.chooser(NodeId{1}));
  EXPECT_EQ(ledger.chooser(NodeId{3}), nullptr);
  EXPECT_TRUE(ledger.kind(NodeId{0}).irregular);
  EXPECT_FALSE(ledger.kind(NodeId{2}).irregular);
}

TEST(Links, PartCohortsOnlyWhereTheFreeGpusDiffer) {
  for (const std::string_view machine : {"bridged-pairs", "dgx-h100"}) {
    Floor floor(3, machine);
    floor.occupy(0, {0, 1});
    floor.occupy(1, {6, 7});
    floor.occupy(2, {0, 2});
    EXPECT_EQ(floor.cohort(0).id, floor.cohort(1).id);
    EXPECT_EQ(floor.cohort(0).id == floor.cohort(2).id, machine == "dgx-h100");
  }
}

RC_GTEST_PROP(Links, GiveACohortTheShortfallOfEachOfItsNodes, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  const auto graph = built_in(random() % 2 == 0 ? "dgx-1" : "bridged-pairs");
  Floor floor(cluster_of(1, graph), "berth");
  const GpuSet busy = 1 + random() % 255;
  floor.occupy(0, list_of(busy));
  const auto widest = [&](GpuSet free, int count) {
    double most = 0;
    for (const GpuSet set : subsets(free, count)) {
      most = std::max(most, plain_ring(*graph, list_of(set)));
    }
    return most;
  };
  const int count = 2 + static_cast<int>(random() % 3);
  const double expected = 1 - widest(255 - busy, count) / widest(255, count);
  const Ledger& ledger = floor.ledger();
  RC_ASSERT(ledger.shortfall(floor.cohort(0), count) == expected);
  RC_ASSERT(ledger.shortfall(NodeId{0}, ledger.free_gpus(NodeId{0}), count) == expected);
}

TEST(BerthLinks, PassesOverATighterNodeThatHasNoRing) {
  Floor floor(2, "bridged-pairs");
  floor.occupy(0, {0, 2, 4, 5, 6, 7});
  floor.occupy(1, {0, 1, 2, 4});
  const Seat seat = floor.place(whole(2));
  EXPECT_EQ(seat.node, NodeId{1});
  EXPECT_THAT(seat.gpus, ElementsAre(6, 7));
}

TEST(BerthLinks, KeepsABridgeWholeForThePairsThatItExpects) {
  for (const Share share : {kWholeGpu, Share{kWholeGpu.count / 2}}) {
    Floor floor(2, "bridged-pairs");
    floor.occupy(0, {0, 1, 2, 3, 4, 5});
    floor.occupy(1, {2, 3, 4, 6, 7});
    floor.expect(2, 20);
    const Seat seat = floor.place({.gpus = 1, .share = share});
    EXPECT_EQ(seat.node, NodeId{1});
    EXPECT_THAT(seat.gpus, ElementsAre(5));
  }
}

TEST(BerthLinks, SendsRingsToNvLinkAndSingleGpusElsewhere) {
  for (const int fast : {0, 1}) {
    Cluster cluster = cluster_of(2, built_in("pcie"));
    cluster.nodes[fast].links = built_in("dgx-h100");
    Floor floor(cluster, "berth");
    floor.expect(4, 20);
    EXPECT_EQ(floor.place(whole(1)).node, NodeId(1 - fast));
    EXPECT_EQ(floor.place(whole(4)).node, NodeId(fast));
  }
}

const SizeMix& halving() {
  static const SizeMix mix{"halving", {{1, 8}, {2, 4}, {4, 2}, {8, 1}}};
  return mix;
}

TEST(BerthLinks, ChangeNoWaitWhereAllAreAlike) {
  Cluster cluster = cluster_of(6, built_in("dgx-h100"));
  const Workload jobs = poisson_churn(cluster, halving(), 0.85, 2000, 1);
  const Outcome linked = simulate(cluster, jobs, {});
  for (Node& node : cluster.nodes) node.links = nullptr;
  EXPECT_GT(linked.wait_mean, 0);
  EXPECT_EQ(linked.wait_mean, simulate(cluster, jobs, {}).wait_mean);
}

TEST(BerthLinks, MissHalfAsManyRingsAsTheBaselines) {
  for (const std::string_view machine : {"dgx-1", "bridged-pairs"}) {
    const Cluster cluster = cluster_of(16, built_in(machine));
    const Workload jobs = poisson_churn(cluster, halving(), 0.7, 3000, 7);
    const auto missed = [&](std::string_view name) {
      const PolicyInfo* policy = find_policy(name);
      RingCount rings(*built_in(machine));
      simulate(
          cluster, jobs,
          {.policy = policy, .order = find_named(orders(), policy->order), .observer = &rings});
      return rings.missed;
    };
    const double ours = missed("berth");
    for (const std::string_view baseline : {"gpuallocator", "gpualloc-spread", "hami"}) {
      EXPECT_LT(2 * ours, missed(baseline)) << machine << " " << baseline;
    }
  }
}

/// Four GPUs in a row, whose middle link is the best.
Cluster chain() {
  return cluster_of(1, std::make_shared<LinkGraph>(graph_of(4, [](int a, int b) {
                      return a - b == 1 ? nvlink(b == 1 ? 3 : 2) : nominal_link(Path::kSys);
                    })));
}

TEST(GpuAllocator, TakesTheBestGroupOfTheBestCut) {
  EXPECT_THAT(Floor(chain(), "gpuallocator").place(whole(2)).gpus, ElementsAre(0, 1));
  EXPECT_THAT(Floor(chain(), "gpuallocator").place(whole(3)).gpus, ElementsAre(0, 1, 2));
}

TEST(GpuAllocator, BreaksABridgeForOneGpu) {
  Floor floor(1, "bridged-pairs", "gpuallocator");
  floor.occupy(0, {4});
  EXPECT_THAT(floor.place(whole(1)).gpus, ElementsAre(0));
}

TEST(Hami, TakesTheBestSumWithNoThoughtForTheRest) {
  EXPECT_THAT(Floor(chain(), "hami").place(whole(2)).gpus, ElementsAre(1, 2));
}

// Both sets have four lanes. With their PCIe paths, these score 510, and GPUs 1, 2 and 5 score 450.
TEST(Hami, CountsThePciePathBehindAnNvLink) {
  Floor floor(1, "dgx-1", "hami");
  floor.occupy(0, {3, 4, 6, 7});
  EXPECT_THAT(floor.place(whole(3)).gpus, ElementsAre(0, 1, 2));
}

TEST(Hami, GivesOneGpuTheWorstLinkedCardOfTheFullestNode) {
  Floor floor(2, "bridged-pairs", "hami");
  floor.occupy(1, {4});
  const Seat seat = floor.place(whole(1));
  EXPECT_EQ(seat.node, NodeId{1});
  EXPECT_THAT(seat.gpus, ElementsAre(5));
}

RC_GTEST_PROP(Links, LeaveEveryPolicyGivingFreeGpusOnAnyMachine, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  const int gpus = std::array{1, 3, 6, 12, 20, 70}[random() % 6];
  const LinkGraph graph = gpus < 12 ? random_graph(gpus, random) : islands(gpus, 4);
  const auto* policy = std::array{"berth", "gpuallocator", "hami"}[random() % 3];
  Floor floor(cluster_of(1, std::make_shared<LinkGraph>(graph)), policy);
  GpuList taken;
  for (int left = gpus; left > 0;) {
    const int count = 1 + static_cast<int>(random() % left);
    floor.expect(count, 1);
    const Seat seat = floor.place(whole(count));
    RC_ASSERT(std::ssize(seat.gpus) == count);
    taken.insert(taken.end(), seat.gpus.begin(), seat.gpus.end());
    left -= count;
  }
  RC_ASSERT(std::ranges::is_permutation(taken, first_gpus(gpus)));
}

}  // namespace
}  // namespace berth
