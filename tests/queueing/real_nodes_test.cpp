// Nodes as a live driver finds them: no two quite alike, and shared with other schedulers.

#include "queueing/live.hpp"
#include "support/crowd.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void host_on(Live& live, JobId job, const Request& request, const Seat& seat) {
  const DemandId demand = live.of(request);
  live.placer.observe(job, demand, {seat});
  live.scheduler.host(job, demand);
}

TEST(UnevenNodes, PackAsWellAsEqualOnes) {
  for (const bool is_uneven : {false, true}) {
    Live live(crowd_cluster(1000, is_uneven));
    EXPECT_EQ(start_crowd(live.placer, live.scheduler, kA), 3000);
    EXPECT_EQ(free_nodes(live.placer), 287);
  }
}

TEST(UnevenNodes, LeaveTheChoiceToAPreference) {
  constexpr std::uint32_t kNodes = 5;
  Live live(crowd_cluster(kNodes, true));
  for (std::uint32_t node = 0; node < kNodes; ++node) {
    NodeSet liked;
    liked.insert(NodeId{node});
    const Resources asked{8 * kCore, 64 * kGibibyte};
    live.run(kA, {live.of({1, kWholeGpu, {}, asked, {.preferred = {{Shared(liked)}}}})});
    EXPECT_THAT(live.nodes(kA), ElementsAre(node));
    live.scheduler.end(kA);
  }
}

TEST(UnevenNodes, AreEachFilledToTheLastByte) {
  Live live(crowd_cluster(5, true));
  const auto largest = std::ranges::max_element(
      live.cluster.nodes, {}, [](const Node& node) { return node.capacity.memory; });
  const auto of_memory = [&](Bytes memory) { return live.of({.resources = {.memory = memory}}); };
  EXPECT_FALSE(live.scheduler.submit(kA, {of_memory(largest->capacity.memory + Bytes{1})}));
  EXPECT_EQ(live.scheduler.blocker(kA).reason, "5 nodes short of memory");
  live.run(kA, {of_memory(largest->capacity.memory)});
  EXPECT_THAT(live.nodes(kA), ElementsAre(largest - live.cluster.nodes.begin()));
}

TEST(Blockers, NameTheResourceThatIsShort) {
  Cluster cluster{.resource_names = {"pods", "rdma/hca"}};
  for (const auto& [pods, cards] : {std::pair(0, 1), {9, 0}, {9, 0}}) {
    cluster.nodes.push_back({.capacity = {.named = {Count{pods}, Count{cards}}}});
  }
  Live live(cluster);
  EXPECT_EQ(live.placer.blocker(live.of({.resources = {.named = {Count{1}, Count{1}}}})).reason,
            "1 node short of pods, 2 nodes short of rdma/hca");
}

TEST(Blockers, SayThatThereAreNoNodes) {
  Live live(Cluster{});
  EXPECT_FALSE(live.scheduler.submit(kA, {live.of({})}));
  EXPECT_EQ(live.scheduler.blocker(kA).reason, "the cluster has no nodes");
}

TEST(ForeignJobs, ThatOverfillANodeHideNoRoomOnAnother) {
  Live live(zoned("aa", 1));
  for (const JobId job : {JobId{8}, JobId{9}}) host_on(live, job, whole(1), {.gpus = {0}});
  live.submit(kA, {live.of(whole(1))});
  live.submit(kB, {live.of(whole(1))});
  EXPECT_THAT(live.decide(), ElementsAre(starts(kA)));
}

TEST(ForeignJobs, ThatTakeAPromisedRoomSendItsClaimantBackToWait) {
  Live live(zoned("a", 1), {.preemption = kAtOnce});
  live.run(kA, {live.of(whole(1))});
  live.submit(kB, {live.of(whole(1)), 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  live.scheduler.end(kA);
  host_on(live, kC, whole(1), {.gpus = {0}});
  EXPECT_THAT(live.decide(), IsEmpty());
  live.scheduler.end(kC);
  EXPECT_THAT(live.decide(), ElementsAre(starts(kB)));
}

TEST(ForeignJobs, AreNotHeldOutFor) {
  Live live(zoned("aabb", 1));
  for (const std::uint32_t node : {0, 2}) {
    host_on(live, JobId{50'000 + node}, whole(1), {.node = NodeId{node}, .gpus = {0}});
  }
  for (const JobId job : {kA, kB}) {
    live.submit(job, {.demand = live.of(whole(1), 2), .since = -std::chrono::hours(1)});
  }
  EXPECT_THAT(live.decide(), ElementsAre(starts(kA)));
}

TEST(AdoptedJobs, ThatCanNeverStartAgainHoldUpNobody) {
  Live live(zoned("a", 1), {.order = find_named(orders(), "fifo"), .preemption = kAtOnce});
  const DemandId misplaced = live.of({.gpus = 1, .share = kWholeGpu, .constraint = {{"T4"}}});
  live.placer.observe(kA, misplaced, {{.gpus = {0}}});
  live.scheduler.adopt(kA, {misplaced}, {});
  live.submit(kB, {live.of(whole(1)), 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  live.scheduler.stopped(kA);
  EXPECT_TRUE(live.scheduler.blocker(kA).never);
  live.scheduler.end(kB);
  live.run(kC, {live.of(whole(1))});
}

TEST(Replacements, DoNotCountTheirGangsLifeAsAWait) {
  Live live(zoned("aa", 1));
  live.run(kA, {live.of(whole(1), 2)});
  live.scheduler.advance(std::chrono::hours(100));
  live.scheduler.lose_worker(kA, 0);
  const DemandId worker = live.placer.enrol_joining(Demand::of(1, whole(1)), kA);
  ASSERT_TRUE(live.scheduler.submit_replacement(kB, worker, kA));
  ASSERT_THAT(live.decide(), ElementsAre(starts(kB)));
  EXPECT_EQ(live.scheduler.save().queues.front().recent_wait_seconds, 0);
}

}  // namespace
}  // namespace berth
