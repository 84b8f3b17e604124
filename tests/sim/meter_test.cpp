// Each figure against a scenario small enough to work out on paper.

#include "berth/sim/meter.hpp"

#include <gmock/gmock.h>

#include "support/scenario.hpp"

namespace berth {
namespace {

using std::chrono::seconds;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
using testing::Optional;

auto about(double value) { return Optional(DoubleNear(value, 1e-9)); }

Outcome play(std::string_view cluster, std::string_view jobs, std::string_view order = "skip") {
  RunOptions options = in_order(order);
  options.policy = find_policy("spread");
  options.records_timeline = true;
  return Scenario(cluster, jobs, options).outcome;
}

// Under skip, big waits from 10 to 100 s, and small runs beside first from 20 to 30 s.
constexpr std::string_view kBigThenSmallInQueues = R"(name,submit,duration,gpus,queue
first,0,100,3,a
big,10,50,4,b
small,20,10,1,a)";

TEST(Occupancy, WhileJobsWaitLeavesOutTheTimeThatNoneDoes) {
  EXPECT_THAT(play("1x4", kBigThenSmallInQueues).allocated_percent_while_waiting,
              about(100 * (3 * 90 + 10) / 360.0));
  EXPECT_FALSE(play("1x8", kBigThenSmallInQueues).allocated_percent_while_waiting);
}

TEST(Waits, AreWeightedByGpus) {
  EXPECT_THAT(play("1x4", kBigThenSmallInQueues).gpu_weighted_wait_mean, about(4 * 90 / 8.0));
}

TEST(Completion, RunsFromSubmissionToTheEnd) {
  const Outcome outcome = play("1x4", kBigThenSmallInQueues);
  EXPECT_THAT(outcome.completion_mean, about((100 + 140 + 10) / 3.0));
  EXPECT_EQ(outcome.completion_median, 100);
  EXPECT_EQ(outcome.completion_max, 140);
}

TEST(Groups, HaveTheirOwnWaitsAndCompletions) {
  const Outcome outcome = play("1x4", kBigThenSmallInQueues);
  EXPECT_EQ(outcome.by_size.at(2).completion_mean, 10);
  EXPECT_EQ(outcome.by_size.at(3).wait_mean, 45);
  const auto b = std::ranges::find(outcome.by_queue, 1, &Group::started);
  ASSERT_NE(b, outcome.by_queue.end());
  EXPECT_EQ(b->completion_mean, 140);
  EXPECT_EQ(outcome.worst_queue_wait_mean, 90);
}

TEST(Groups, SortJobsBySizeOverAllWorkers) {
  const auto jobs = [](int count) { return Field(&Group::started, count); };
  EXPECT_THAT(play("99x8", "workers,gpus\n1,0\n1,0.99\n2,0.5\n1,1\n3,0.5\n1,2\n1,7\n1,8\n31,1\n4,8")
                  .by_size,
              ElementsAre(jobs(1), jobs(1), jobs(2), jobs(3), jobs(2), jobs(1)));
}

TEST(Groups, HaveCurvesOfHowManyWaitedLonger) {
  const WaitCurve curve = play("1x4", kBigThenSmallInQueues).wait_curves.at(3);
  EXPECT_EQ(curve.at(24).seconds, 64);
  EXPECT_EQ(curve.at(24).percent_longer, 50);
  EXPECT_NEAR(curve.back().seconds, 90.5, 0.1);
  EXPECT_EQ(curve.back().percent_longer, 0);
}

TEST(Stranded, CountsIdleGpusThatOnePoolWouldHaveGivenToAWaitingJob) {
  // Six GPUs are idle for an hour, three on each node.
  const std::string spread = "submit,duration,gpus\n0,3600,1\n0,3600,1\n";
  EXPECT_THAT(play("2x4", spread + "0,1,4").stranded_gpu_hours, about(4));
  EXPECT_THAT(play("2x4", spread + "0,1,4\n0,1,4").stranded_gpu_hours, about(6));
  EXPECT_THAT(play("2x4", spread + "0,1,8").stranded_gpu_hours, about(0));
}

TEST(WhyIdle, TellsHeldBackFromSpare) {
  // Under fifo the fourth GPU is spare for 10 s and too few for big for 10 s. For 80 s more it is
  // also denied to small, which is a fifth of what waits. The span ends at 150 s.
  const IdleCauses idle = play("1x4", kBigThenSmallInQueues, "fifo").idle;
  EXPECT_NEAR(idle.spare, 100 * 10 / 600.0, 1e-9);
  EXPECT_NEAR(idle.held_back, 100 * 16 / 600.0, 1e-9);
  EXPECT_NEAR(idle.scattered, 100 * 74 / 600.0, 1e-9);
}

TEST(WhyIdle, HoldsNothingBackFromAJobThatWasDropped) {
  const Scenario run("1x2", "submit,duration,gpus\n0,10,2\n10,0,2\n10,0,1\n9.99,1,1\n2000,1,1",
                     {.wait = false});
  ASSERT_EQ(run.outcome.dropped, 1);
  EXPECT_EQ(run.outcome.idle.held_back, 0);
  EXPECT_NEAR(run.outcome.idle.spare, 99.5, 1e-9);
}

TEST(Fairness, FallsWhenOneQueueWaitsWhileAnotherHoldsAll) {
  // Each is due one GPU of the two. One gets both and the other none.
  const Outcome outcome = play("1x2", "submit,duration,gpus,queue\n0,100,2,a\n10,5,1,b");
  EXPECT_THAT(outcome.fairness, about(0.5));
  EXPECT_THAT(play("1x2", "duration,gpus,queue\n9,1,a\n9,1,b\n9,1,a\n9,1,b").fairness, about(1));
  EXPECT_FALSE(play("1x2", "submit,duration,gpus\n0,100,2\n10,5,1").fairness);
}

struct Use {
  int held;
  int awaited;
};

/// What each queue that holds any GPU is due.
std::vector<double> dues(const Queues& queues, const std::vector<Use>& uses) {
  Fairness fairness(queues);
  for (const QueueId id : queues.ids()) {
    fairness.holds(id, uses[index_of(id)].held * kWholeGpu);
    fairness.waits_for(id, uses[index_of(id)].awaited * kWholeGpu);
  }
  fairness.sample(1);
  Outcome outcome;
  outcome.by_queue.resize(queues.size());
  fairness.summarise(outcome);
  std::vector<double> gpus;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (const auto share = outcome.by_queue[i].fair_share_percent) {
      gpus.push_back(std::round(1e4 * uses[i].held / *share) / 100);
    }
  }
  return gpus;
}

TEST(Fairness, DividesByWeightWhatSmallerWantsLeave) {
  EXPECT_THAT(dues({{.weight = 3}, {}, {}}, {{4, 20}, {9, 20}, {1, 1}}), ElementsAre(9, 3, 2));
}

TEST(Fairness, HonoursGuaranteesCapsAndPriorities) {
  const std::vector<Use> uses{{5, 20}, {5, 20}};
  EXPECT_THAT(dues({{.guarantee = {6 * kWholeGpu}}, {}}, uses), ElementsAre(6, 4));
  EXPECT_THAT(dues({{.guarantee = {2 * kWholeGpu}}, {}}, uses), ElementsAre(5, 5));
  EXPECT_THAT(dues({{.cap = {3 * kWholeGpu}}, {}}, uses), ElementsAre(3, 7));
  EXPECT_THAT(dues({{.guarantee = {kWholeGpu}}, {.priority = 1}}, uses), ElementsAre(1, 9));
}

TEST(Fairness, DividesAParentsDueAmongItsChildren) {
  const Queue child{.parent = QueueId{0}};
  EXPECT_THAT(dues({{}, child, child, {}}, {{0, 0}, {4, 9}, {4, 9}, {4, 9}}), ElementsAre(3, 3, 6));
}

TEST(Restarts, AreCountedAndAPreemptedJobWaitsAgainWithoutStartingTwice) {
  const Inputs inputs = parse_inputs("1x4", "duration,gpus\n7200,2");
  NodePlacer placer(inputs.cluster, {});
  const TraceJob& job = inputs.jobs.jobs.front();
  const DemandId demand = placer.enrol(inputs.jobs.demands.front());
  Meter meter(placer, inputs.jobs, false);
  meter.arrived(job, demand, 2 * kWholeGpu);
  meter.started(job, demand, true);
  meter.advance(seconds(100));
  meter.moved(job, 900);
  meter.moved(job, 900);
  meter.preempted(job, demand, 360);
  meter.advance(seconds(1900));
  meter.started(job, demand, false);

  const Outcome outcome = meter.outcome(true);
  EXPECT_EQ(outcome.moves, 2);
  EXPECT_EQ(outcome.gpu_hours_lost_to_moves, 0.5);
  EXPECT_EQ(outcome.preemptions, 1);
  EXPECT_EQ(outcome.gpu_hours_lost_to_preemption, 0.1);
  EXPECT_EQ(outcome.started, 1);
  EXPECT_EQ(outcome.wait_max, 0);
  EXPECT_THAT(outcome.stranded_gpu_hours, about(1));
}

TEST(Timeline, ShowsEachGpuUntilTheWorkCouldBeDone) {
  // The work comes to 256 s of the whole cluster. The last job waits until 100 s.
  const Timeline timeline =
      play("1x2", "duration,gpus\n100,1\n48,0.25\n200,2").timeline.value_or(Timeline{});
  ASSERT_EQ(timeline.points.size(), 513);
  EXPECT_EQ(timeline.points.back().at, 256);
  EXPECT_EQ(timeline.points[0].allocated_percent, 62.5);
  EXPECT_EQ(timeline.points[199].waiting_jobs, 1);
  EXPECT_EQ(timeline.points[200].waiting_jobs, 0);
  ASSERT_EQ(timeline.frames.size(), 129);
  EXPECT_THAT(timeline.frames[0], ElementsAre(10, 2));
  EXPECT_THAT(timeline.frames[24], ElementsAre(10, 0));
  EXPECT_THAT(timeline.frames[128], ElementsAre(10, 10));
}

TEST(Timeline, CountsJobsWhenNoneEnds) {
  const Scenario run("1x4", "gpus\n1\n3", {.wait = false, .records_timeline = true});
  const Timeline timeline = run.outcome.timeline.value_or(Timeline{});
  ASSERT_TRUE(timeline.counts_jobs);
  EXPECT_EQ(timeline.points.front().allocated_percent, 0);
  EXPECT_EQ(timeline.points[256].allocated_percent, 25);
  EXPECT_EQ(timeline.points.back().allocated_percent, 100);
  EXPECT_FALSE(Scenario("1x4", "gpus\n1").outcome.timeline);
}

}  // namespace
}  // namespace berth
