// The steps of the protocol that only a live driver takes.

#include "queueing/live.hpp"

namespace berth {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::IsEmpty;
using Cause = Blocker::Cause;

Queues capped(int gpus) {
  Queue queue{.name = "team"};
  queue.cap.gpus = gpus * kWholeGpu;
  return {queue};
}

TEST(LiveProtocol, TheJobThatWasSubmittedFirstGoesFirstWheneverItIsTold) {
  for (const OrderInfo& order : orders()) {
    Live live(zoned("a", 1), {&order});
    const DemandId one = live.of(whole(1));
    live.submit(kA, {.demand = one, .since = -minutes(1)});
    live.submit(kB, {.demand = one, .since = -minutes(2)});
    live.submit(kC, {one});
    EXPECT_THAT(live.decide(), ElementsAre(starts(kB))) << order.name;
  }
}

TEST(LiveProtocol, AForeignJobHoldsRoomButNoQuotaAndIsNeverDisturbed) {
  Live live(zoned("aa", 2), {.queues = capped(4), .preemption = kAtOnce, .defrag = {true, 2}});
  const JobId foreign{40};
  live.placer.observe(foreign, live.of(whole(1)), {{.node = NodeId{0}, .gpus = {0}}});
  live.scheduler.host(foreign, live.of(whole(1)));
  live.submit(kA, {.demand = live.of(whole(2), 2), .priority = 9, .since = -minutes(9000)});
  live.submit(kB, {live.of(whole(1))});
  EXPECT_THAT(live.decide(), ElementsAre(starts(kB)));
  live.scheduler.end(kB);
  EXPECT_THAT(live.decide(), IsEmpty());
  EXPECT_EQ(live.scheduler.blocker(kA).cause, Cause::kRoom);
  live.scheduler.end(foreign);
  EXPECT_THAT(live.decide(), ElementsAre(starts(kA)));
}

TEST(LiveProtocol, ALostWorkerFreesItsRoomAndQuotaAndItsReplacementKeepsClose) {
  Live live(zoned("aabb", 2), {.queues = capped(4)});
  const DemandId gang = live.placer.enrol({{{2, whole(2)}}, {.require = 1}});
  live.run(kA, {gang});
  const std::vector<int> before = live.nodes(kA);
  live.scheduler.lose_worker(kA, 0);
  EXPECT_THAT(live.nodes(kA), ElementsAre(before[1]));
  EXPECT_THROW(live.scheduler.lose_worker(kA, 0), std::logic_error);

  live.scheduler.advance(seconds(1));
  live.submit(kC, {live.of(whole(2))});
  const DemandId worker = live.placer.enrol_member({1, whole(2)}, gang, kA);
  ASSERT_TRUE(live.scheduler.submit_replacement(kB, worker, kA));
  ASSERT_THAT(live.decide(), ElementsAre(starts(kB)));
  live.scheduler.confirm(kB);
  EXPECT_THAT(live.nodes(kA), ElementsAre(before[1], before[0]));
  EXPECT_EQ(live.scheduler.blocker(kC).cause, Cause::kQuota);

  live.scheduler.end(kC);
  live.scheduler.end(kA);
  EXPECT_EQ(live.placer.ledger().allocated_gpu(), Share{});
  EXPECT_FALSE(live.scheduler.admission_blocker({}, {4 * kWholeGpu}).has_value());
}

TEST(LiveProtocol, AnEvictedGangWaitsAgainWholeWithoutItsReplacement) {
  Live live(zoned("aa", 2), {.queues = capped(4), .preemption = kAtOnce});
  const DemandId gang = live.of(whole(2), 2);
  live.run(kA, {gang});
  live.scheduler.lose_worker(kA, 1);
  live.submit(kC, {gang, 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  const DemandId worker = live.placer.enrol_member({1, whole(2)}, gang, kA);
  ASSERT_TRUE(live.scheduler.submit_replacement(kB, worker, kA));
  live.scheduler.stopped(kA);
  ASSERT_THAT(live.decide(), ElementsAre(starts(kC)));
  live.scheduler.end(kC);
  ASSERT_THAT(live.decide(), ElementsAre(starts(kA)));
  live.scheduler.confirm(kA);
  EXPECT_EQ(live.nodes(kA).size(), 2U);
  live.scheduler.lose_worker(kA, 0);
  EXPECT_THAT(live.decide(), IsEmpty());
  EXPECT_FALSE(live.scheduler.admission_blocker({}, {2 * kWholeGpu}).has_value());
  EXPECT_TRUE(live.scheduler.admission_blocker({}, {3 * kWholeGpu}).has_value());
}

TEST(LiveProtocol, ARejectedJobRestsLongerEachTime) {
  Live live(zoned("a", 1));
  live.submit(kA, {live.of(whole(1))});
  Time now{};
  for (const int rest : {1, 2, 4, 8, 10, 10}) {
    ASSERT_THAT(live.decide(), ElementsAre(starts(kA)));
    live.scheduler.reject(kA);
    EXPECT_THAT(live.decide(), IsEmpty());
    EXPECT_EQ(live.scheduler.blocker(kA).cause, Cause::kOrder);
    now += seconds(rest);
    EXPECT_TRUE(live.scheduler.alarm() == now);
    live.scheduler.advance(now);
  }
  live.scheduler.end(kA, Ending::kWithdrawn);
  EXPECT_THAT(live.decide(), IsEmpty());
  EXPECT_FALSE(live.scheduler.alarm().has_value());
}

TEST(LiveProtocol, APlanWhoseVictimNeverLeavesIsMadeAnew) {
  Live live(zoned("aa", 1), {.preemption = kAtOnce});
  const DemandId one = live.of(whole(1));
  live.run(kA, {one, 0});
  live.run(kB, {one, 1});
  live.submit(kC, {one, 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  EXPECT_TRUE(live.scheduler.alarm() == Time(minutes(10)));
  live.scheduler.advance(minutes(10));
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kB)));
  live.scheduler.stopped(kB);
  EXPECT_THAT(live.decide(), ElementsAre(starts(kC)));
}

TEST(LiveProtocol, AdmissionCountsWhatIsAdmittedUntilItStarts) {
  Queues queues = capped(3);
  const QueueId other = queues.add({.name = "other"});
  Live live(zoned("a", 4), {.queues = queues});
  const auto cause = [&](QueueId queue, int gpus) {
    const auto blocker = live.scheduler.admission_blocker(queue, {gpus * kWholeGpu});
    return blocker ? std::optional(blocker->cause) : std::nullopt;
  };
  live.scheduler.admit(kA, {}, {2 * kWholeGpu});
  for (const bool has_started : {false, true}) {
    if (has_started) live.run(kA, {live.of(whole(2))});
    EXPECT_EQ(cause({}, 1), std::nullopt);
    EXPECT_EQ(cause({}, 2), Cause::kQuota);
    EXPECT_EQ(cause(other, 4), std::nullopt);
    EXPECT_EQ(cause(other, 5), Cause::kRoom);
  }
  live.scheduler.admit(kB, {}, {3 * kWholeGpu});
  live.scheduler.admit(kB, {}, {kWholeGpu});
  EXPECT_EQ(cause({}, 1), Cause::kQuota);
  live.scheduler.end(kB);
  EXPECT_EQ(cause({}, 1), std::nullopt);
  EXPECT_EQ(cause({}, 2), Cause::kQuota);
}

TEST(LiveProtocol, ABusyClusterAdmitsAllButWhatOtherQueuesKeep) {
  Queue keeper{.name = "keeper"};
  keeper.guarantee.gpus = keeper.keep.gpus = kWholeGpu;
  Live live(zoned("a", 4), {.queues = {{"team"}, keeper}});
  live.run(kA, {live.of(whole(3))});
  EXPECT_FALSE(live.scheduler.admission_blocker({}, {3 * kWholeGpu}).has_value());
  EXPECT_TRUE(live.scheduler.admission_blocker({}, {4 * kWholeGpu}).value_or(Blocker{}).never);
  EXPECT_EQ(live.scheduler.admission_blocker({}, {5 * kWholeGpu}).value_or(Blocker{}).reason,
            "it needs more than the cluster has (GPUs: 5 of 4)");
}

TEST(LiveProtocol, AJobThatDoesNotPreemptEvictsNobodyAndHoldsUpNobodyWhoDoes) {
  for (const char* order : {"berth", "skip"}) {
    Live live(zoned("a", 1), {.order = &*std::ranges::find(orders(), order, &OrderInfo::name),
                              .preemption = kAtOnce});
    // Its amount can be rounded, so the demands have a family.
    Request request = whole(1);
    request.resources.cpu = Millicores{1001};
    live.run(kA, {live.of(request)});
    live.submit(kB, {.demand = live.of(request), .priority = 9, .preempts = false});
    EXPECT_THAT(live.decide(), IsEmpty()) << order;
    live.submit(kC, {live.of(request), 5});
    EXPECT_THAT(live.decide(), ElementsAre(evicts(kA))) << order;
  }
}

TEST(LiveProtocol, AJobIsEvictedOnlyWhileItIsPreemptible) {
  Live live(zoned("a", 1), {.preemption = kAtOnce});
  const DemandId one = live.of(whole(1));
  EXPECT_THROW(live.scheduler.set_preemptible(kA, true), std::logic_error);
  live.submit(kA, {.demand = one, .preemptible = false});
  live.scheduler.set_preemptible(kA, true);
  ASSERT_THAT(live.decide(), ElementsAre(starts(kA)));
  live.scheduler.set_preemptible(kA, false);
  live.scheduler.confirm(kA);
  live.submit(kB, {one, 9});
  EXPECT_THAT(live.decide(), IsEmpty());
  live.scheduler.set_preemptible(kA, true);
  EXPECT_THAT(live.decide(), ElementsAre(evicts(kA)));
}

TEST(LiveProtocol, ASearchForVictimsIsMadeAgainWhenOneBecomesPreemptible) {
  Live live(zoned("a", 2), {.preemption = kAtOnce});
  live.run(kA, {live.of(whole(1))});
  live.run(kB, {.demand = live.of(whole(1)), .preemptible = false});
  live.submit(kC, {live.of(whole(2)), 9});
  EXPECT_THAT(live.decide(), IsEmpty());
  live.scheduler.set_preemptible(kB, true);
  EXPECT_THAT(live.decide(), testing::UnorderedElementsAre(evicts(kA), evicts(kB)));
}

TEST(LiveProtocol, ALeaverNamesItsClaimantWhoseRoomIsPromised) {
  Live live(zoned("a", 1), {.preemption = kAtOnce});
  EXPECT_THAT(live.placer.promised(kB), IsEmpty());
  EXPECT_EQ(live.scheduler.claimant_of(kA), std::nullopt);
  live.run(kA, {live.of(whole(1))});
  live.submit(kB, {live.of(whole(1)), 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  EXPECT_EQ(live.scheduler.claimant_of(kA), kB);
  EXPECT_EQ(live.scheduler.claimant_of(kB), std::nullopt);
  EXPECT_EQ(live.placer.promised(kB).size(), 1U);
  live.scheduler.end(kA);
  EXPECT_EQ(live.scheduler.claimant_of(kA), std::nullopt);
  ASSERT_THAT(live.decide(), ElementsAre(starts(kB)));
  EXPECT_THAT(live.placer.promised(kB), IsEmpty());
}

TEST(LiveProtocol, AHurriedJobGoesBeforeOlderAndHigherOnes) {
  for (const OrderInfo& order : orders()) {
    Live live(zoned("a", 1), {&order});
    live.submit(kA, {.demand = live.of(whole(1)), .priority = 9, .since = -minutes(1)});
    live.submit(kB, {live.of(whole(1))});
    live.scheduler.hurry(kB);
    EXPECT_THAT(live.decide(), ElementsAre(starts(kB))) << order.name;
    live.scheduler.end(kB);
    EXPECT_THAT(live.decide(), ElementsAre(starts(kA))) << order.name;
  }
}

TEST(LiveProtocol, AJobThatIsEndingIsTheFirstVictimHoweverNew) {
  Live live(zoned("aa", 1), {.preemption = {.by_priority = true}});
  live.run(kA, {live.of(whole(1))});
  live.scheduler.advance(minutes(60));
  live.run(kB, {live.of(whole(1)), 1});
  live.scheduler.mark_ending(kB);
  live.submit(kC, {live.of(whole(1)), 9});
  EXPECT_THAT(live.decide(), ElementsAre(evicts(kB)));
}

TEST(LiveProtocol, AClaimantTakesOtherRoomThatComesFreeBeforeItsVictimHasLeft) {
  Live live(zoned("aa", 1), {.preemption = kAtOnce});
  live.run(kA, {live.of(whole(1))});
  live.run(kB, {live.of(whole(1)), 9});
  live.submit(kC, {live.of(whole(1)), 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  live.scheduler.end(kB);
  EXPECT_THAT(live.decide(), ElementsAre(starts(kC)));
  EXPECT_THAT(live.nodes(kC), ElementsAre(1));
}

TEST(LiveProtocol, AVictimThatIsSlowToLeaveHidesNoOtherRoom) {
  Live live(zoned("aa", 2), {.preemption = kAtOnce});
  live.run(kA, {live.of(whole(2))});
  live.run(kB, {live.of(whole(1)), 9});
  live.submit(kC, {live.of(whole(2)), 9});
  ASSERT_THAT(live.decide(), ElementsAre(evicts(kA)));
  const JobId small{3};
  live.submit(JobId{4}, {live.of(whole(2))});
  live.run(small, {live.of(whole(1))});
}

TEST(LiveProtocol, UnlikeWorkersJoinAnObservedGangCloseByAndInOrder) {
  Live live(zoned("aaabbb", 2));
  const Demand more{{{1, whole(2)}, {2, whole(1)}}};
  const DemandId joining = live.placer.enrol_joining(more, kA);
  EXPECT_EQ(live.placer.enrol_joining(more, kA), joining);
  for (const int first : {3, 0}) {
    const DemandId seen = live.of(whole(2));
    live.placer.observe(kA, seen, {{.node = static_cast<NodeId>(first), .gpus = {0, 1}}});
    live.scheduler.adopt(kA, {seen}, {});
    live.run(kC, {.demand = live.placer.enrol_joining(Demand::of(1, whole(1)), kA), .gang = kA});
    EXPECT_THAT(live.nodes(kC), ElementsAre(first + 1));
    live.scheduler.end(kC);

    ASSERT_TRUE(live.scheduler.submit_replacement(kB, joining, kA));
    ASSERT_THAT(live.decide(), ElementsAre(starts(kB)));
    live.scheduler.confirm(kB);
    EXPECT_THAT(live.nodes(kA), ElementsAre(first, first + 1, first + 2, first + 2));
    live.scheduler.end(kA);
    EXPECT_EQ(live.placer.ledger().allocated_gpu(), Share{});
  }
}

TEST(Lessons, CountOnlyTheJobsThatFinished) {
  Live live(zoned("a", 2));
  live.run(kA, {live.of(whole(1))});
  live.run(kB, {live.of(whole(1))});
  live.scheduler.advance(minutes(1));
  live.scheduler.end(kA, Ending::kWithdrawn);
  EXPECT_EQ(live.scheduler.save().by_gpu.ended, 0);
  live.scheduler.end(kB, Ending::kFinished);
  EXPECT_EQ(live.scheduler.save().by_gpu.ended, 1);
}

TEST(Lessons, OfTheOrderFollowTheirQueuesIntoAnotherTree) {
  const QueueId second{1};
  Live old(zoned("a", 1), {.queues = {{"busy"}, {"idle"}}});
  old.run(kA, {old.of(whole(1))});
  old.scheduler.advance(minutes(9000));
  old.scheduler.end(kA);
  const OrderLessons lessons = old.scheduler.save();

  for (const bool restores : {false, true}) {
    Live live(zoned("a", 1), {.queues = {{"idle"}, {"busy"}, {"new"}}});
    if (restores) {
      live.scheduler.restore(lessons);
      EXPECT_TRUE(live.scheduler.save().queues[1] == lessons.queues[0]);
      EXPECT_TRUE(live.scheduler.save().by_size == lessons.by_size);
    }
    live.submit(kA, {.demand = live.of(whole(1)), .queue = second, .since = -seconds(1)});
    live.submit(kB, {live.of(whole(1))});
    EXPECT_THAT(live.decide(), ElementsAre(starts(restores ? kB : kA)));
  }
}

TEST(Lessons, OfThePolicySteerItOnAnotherCluster) {
  const auto of_model = [](const char* model) {
    return Request{.gpus = 1, .share = kWholeGpu, .constraint = {{model}}};
  };
  const auto with_models = [](std::initializer_list<const char*> models) {
    Cluster cluster;
    for (const char* model : models) cluster.nodes.push_back({model, 8, model});
    return cluster;
  };
  Live old(with_models({"T4", "A100", "V100"}));
  old.placer.expect(old.of(of_model("V100")));
  for (int i = 0; i < 50; ++i) old.placer.expect(old.of(of_model("A100")));

  for (const bool restores : {false, true}) {
    Live live(with_models({"A100", "T4"}));
    if (restores) {
      live.placer.restore(old.placer.save());
      EXPECT_TRUE(live.placer.save().workers == std::vector{old.placer.save().workers.back()});
    }
    live.run(kA, {live.of(whole(1))});
    EXPECT_THAT(live.nodes(kA), ElementsAre(restores ? 1 : 0));
  }
}

}  // namespace
}  // namespace berth
