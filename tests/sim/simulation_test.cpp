#include <gmock/gmock.h>

#include "berth/sim/generate.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;
using testing::StartsWith;

constexpr std::string_view kBigThenSmall = R"(name,submit,duration,gpus
first,0,100,3
big,10,50,4
small,20,10,1)";

TEST(Queue, SkipPassesOverAJobThatDoesNotFit) {
  const Scenario run("1x4", kBigThenSmall, in_order("skip"));
  EXPECT_THAT(run.when, ElementsAre(Pair("big", 100), Pair("first", 0), Pair("small", 20)));
  EXPECT_EQ(run.outcome.wait_mean, 30);
  EXPECT_EQ(run.outcome.wait_median, 0);
  EXPECT_EQ(run.outcome.wait_max, 90);
  EXPECT_EQ(run.outcome.multi_gpu_wait_mean, 45);
  EXPECT_DOUBLE_EQ(run.outcome.allocated_percent, (3 * 100 + 1 * 10) / 4.0);
}

TEST(Queue, FifoWaitsBehindIt) {
  EXPECT_EQ(Scenario("1x4", kBigThenSmall, in_order("fifo")).when["small"], 150);
}

TEST(Queue, HigherPriorityGoesFirst) {
  const Scenario run("1x1", "name,submit,duration,gpus,priority\nlow,0,5,1,0\nhigh,0,5,1,9");
  EXPECT_THAT(run.when, ElementsAre(Pair("high", 0), Pair("low", 5)));
}

TEST(Queue, WithoutWaitingOnlyWhatDoesNotFitIsDropped) {
  for (const OrderInfo& order : orders()) {
    const Scenario run("1x4", kBigThenSmall, {.order = &order, .wait = false});
    EXPECT_THAT(run.dropped, ElementsAre(Pair("big", "no room for 4 GPUs")));
    EXPECT_EQ(run.outcome.dropped_percent, 50);
    EXPECT_EQ(run.outcome.multi_gpu_dropped, 1);
  }
}

TEST(Queue, RoomFreedAtAMomentServesThatMomentsArrivals) {
  const Scenario run("1x1", "submit,duration,gpus\n0,5,1\n5,0,1\n5,1,1", {.wait = false});
  EXPECT_EQ(run.outcome.started, 3);
}

TEST(Queue, AJobThatCanNeverFitBlocksNothing) {
  Scenario run("gpus,gpu_model,cpus,count\n8,T4,32,2", R"(name,workers,gpus,cpus,gpu_model
wide,3,8,0,
greedy,1,1,33,
choosy,1,1,0,H100
fine,1,1,1,)",
               in_order("fifo"));
  EXPECT_THAT(run.when, ElementsAre(Pair("fine", 0)));
  EXPECT_EQ(run.outcome.never_fit, 3);
  EXPECT_THAT(run.dropped["wide"], StartsWith("can never fit: room for 2 of 3 workers"));
  EXPECT_EQ(run.dropped["greedy"], "can never fit: 2 nodes short of CPU");
  EXPECT_THAT(run.dropped["choosy"], HasSubstr("2 nodes of the wrong GPU model"));
}

TEST(Queue, AJobBehindOneThatNeverEndsIsDroppedAtTheEnd) {
  const Scenario run("1x1", "name,submit,duration,gpus\nforever,0,,1\nstuck,7,1,1");
  EXPECT_THAT(run.dropped, ElementsAre(Key("stuck")));
  EXPECT_EQ(run.outcome.never_fit, 0);
}

TEST(Allocation, IsAMeanOverTimeWhetherOrNotAJobHasEndedYet) {
  EXPECT_DOUBLE_EQ(
      Scenario("1x8", "submit,duration,gpus\n0,2000,1\n1000,1,7").outcome.allocated_percent, 12.5);
  EXPECT_DOUBLE_EQ(
      Scenario("1x8", "submit,duration,gpus\n0,500,1\n1000,1,7").outcome.allocated_percent, 6.25);
  EXPECT_DOUBLE_EQ(Scenario("1x8", "submit,gpus\n0,1\n1000,7").outcome.allocated_percent, 100);
}

TEST(Requests, InGpuMemoryAreSizedOnEachCard) {
  const Scenario run("name,gpus,gpu_memory\nsmall,1,8Gi\nlarge,1,36Gi",
                     "name,gpu_memory\na,12Gi\nb,12Gi\nc,12Gi\nd,12Gi\ne,8Gi", {.wait = false});
  EXPECT_THAT(run.dropped, ElementsAre(Key("d")));
  EXPECT_NEAR(run.outcome.allocated_percent, 100, 1e-6);
}

TEST(Requests, ForNamedResourcesAreCounted) {
  const Scenario run("gpus,rdma\n8,2", "name,gpus,rdma\na,1,2\nb,1,1\nc,1,0", {.wait = false});
  EXPECT_THAT(run.dropped, ElementsAre(Key("b")));
}

TEST(Requests, ForNoGpuGoToCpuOnlyNodesFirst) {
  Scenario run("name,gpus,cpus\ngpu,8,64\ncpu,0,64", "name,gpus,cpus\nx,0,8");
  EXPECT_EQ(run.where["x"], "cpu");
}

TEST(Requests, TooBigForANodeStartWholeOnSeveral) {
  Scenario run("2x8", "name,gpus\nx,11");
  EXPECT_EQ(run.where["x"], "node-0:0,1,2,3,4,5 node-1:0,1,2,3,4");
}

IdleCauses idle(std::string_view cluster, std::string_view jobs) {
  return Scenario(cluster, jobs, without_waiting("spread")).outcome.idle;
}

TEST(WhyIdle, NamesEachCause) {
  EXPECT_NEAR(idle("1x1", "gpus\n0.7\n0.7").slivers, 30, 1e-9);
  EXPECT_NEAR(idle("gpus,cpus\n4,8", "gpus,cpus\n1,8\n1,1").cpu_or_memory, 75, 1e-9);
  EXPECT_NEAR(idle("gpus,gpu_model\n1,T4\n3,L4", "gpus,gpu_model\n1,T4\n1,T4").wrong_model, 75,
              1e-9);
  EXPECT_NEAR(idle("2x4", "gpus\n1\n1\n4").scattered, 75, 1e-9);
  EXPECT_NEAR(idle("2x4", "workers,gpus\n1,1\n2,4").scattered, 87.5, 1e-9);
  EXPECT_NEAR(idle("2x4", "gpus\n2").spare, 75, 1e-9);
}

TEST(WhyIdle, FollowsTime) {
  // One GPU is idle throughout: spare for 10 s, then too few for the job that waits for 90 s.
  const IdleCauses causes = Scenario("1x4", "submit,duration,gpus\n0,100,3\n10,50,4").outcome.idle;
  EXPECT_NEAR(causes.spare, 2.5, 1e-9);
  EXPECT_NEAR(causes.scattered, 22.5, 1e-9);
}

TEST(Explain, TellsOfTheWaitAndTheChoice) {
  RunOptions options{.policy = find_policy("binpack"), .explain = "big"};
  EXPECT_THAT(
      Scenario("1x4", kBigThenSmall, options).outcome.explanation,
      ElementsAre("at 10 s it arrives, asking for 4 GPUs", "at 10 s it waits: 1 node short of GPU",
                  "at 100 s it starts on node-0: score 100; room on 1 node"));
  options.explain = "small";
  EXPECT_THAT(Scenario("3x4", kBigThenSmall, options).outcome.explanation.back(),
              HasSubstr("node-0: score 100; room on 2 nodes; next best node-2: score 25"));
  EXPECT_THAT(Scenario("1x4", kBigThenSmall, {.explain = "other"}).outcome.explanation,
              ElementsAre(HasSubstr("not among")));
  options.order = in_order("fifo").order;
  EXPECT_THAT(Scenario("1x4", kBigThenSmall, options).outcome.explanation.at(1),
              HasSubstr("the queue's order holds it back"));
}

TEST(Engine, SeesNeitherLaterArrivalsNorDurations) {
  const Cluster cluster = demo_cluster();
  Workload workload = generate_workload(cluster, 1);
  workload.jobs.resize(5000);
  const Time moment = workload.jobs[3000].submit;
  const Scenario before(cluster, workload, {});
  for (TraceJob& job : workload.jobs) {
    const Time start = std::chrono::seconds(std::lround(before.when.at(job.name)));
    if (start + job.duration.value_or(Time{}) >= moment) job.duration = std::chrono::hours(999);
    if (job.submit >= moment) job.demand = 0;
  }
  const Scenario after(cluster, workload, {});
  std::vector<std::string> changed;
  for (const auto& [job, start] : before.when) {
    if (start < in_seconds(moment) && after.where.at(job) != before.where.at(job))
      changed.push_back(job);
  }
  EXPECT_THAT(changed, IsEmpty());
  EXPECT_NE(before.where, after.where);
}

}  // namespace
}  // namespace berth
