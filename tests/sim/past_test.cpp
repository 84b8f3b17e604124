// Workloads that say how they really went.

#include <cmath>

#include <gmock/gmock.h>

#include "berth/sim/hindsight.hpp"
#include "berth/sim/present.hpp"
#include "berth/sim/reshape.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

using std::chrono::seconds;

constexpr std::string_view kTwoNodes = "name,gpus\na,4\nb,4";
/// Recorded from 100 to 1100. A spreading scheduler has kept `big` waiting for 400 s.
constexpr std::string_view kSpreadPast =
    R"(name,submit,gpus,real_state,real_start,real_end,real_nodes,recorded_from,as_of
old,0,1,running,50,,b,100,1100
small,200,1,finished,200,700,a,100,700
big,300,4,finished,700,800,a,100,800
gone,350,4,cancelled,,360,,100,360
last,1000,4,running,1000,,a,100,1100
late,1050,4,waiting,,,,100,1100)";

TEST(Past, JobsThatRanAlreadyStayWhereTheyWereAndOthersLastAsLongAsTheyWereSeen) {
  const Scenario run(kTwoNodes, kSpreadPast, {.policy = find_policy("binpack")});
  EXPECT_EQ(run.where.at("old"), "b:0");
  EXPECT_EQ(run.life.at("old"), "start@100 finished@1100.001");
  EXPECT_EQ(run.where.at("small"), "b:1");
  EXPECT_EQ(run.life.at("big"), "start@300 finished@400");
  EXPECT_EQ(run.life.at("last"), "start@1000 finished@1100.001");
  EXPECT_THAT(run.dropped, testing::ElementsAre(testing::Key("gone"), testing::Key("late")));
  EXPECT_EQ(run.outcome.started, 4);
  EXPECT_EQ(run.outcome.wait_max, 0);
  EXPECT_EQ(run.outcome.completion_mean, (500 + 100) / 2);
}

TEST(Past, HindsightHasTheRealFiguresOverTheSameJobs) {
  const Inputs inputs = parse_inputs(kTwoNodes, kSpreadPast);
  const Outcome real = outcome_in_hindsight(inputs.cluster, inputs.jobs);
  EXPECT_EQ(real.started, 4);
  EXPECT_EQ(real.dropped, 2);
  EXPECT_DOUBLE_EQ(real.wait_mean.value_or(0), 400.0 / 3);
  EXPECT_EQ(real.completion_mean, 500);
  // From 100 to the last arrival, at 1050.
  EXPECT_DOUBLE_EQ(real.allocated_percent, 100.0 * (950 + 500 + 400 + 200) / (8 * 950));
  EXPECT_DOUBLE_EQ(real.free_nodes, (100.0 + 200) / 950);
  EXPECT_NEAR(real.stranded_gpu_hours.value_or(0), (4 * 400 + 2 * 10) / 3600.0, 1e-5);
  EXPECT_TRUE(std::isnan(real.moves));
}

TEST(Past, APolicyThatDoesWhatWasDoneHasTheRealFigures) {
  const Inputs inputs = parse_inputs(kTwoNodes, kSpreadPast);
  const Outcome real = outcome_in_hindsight(inputs.cluster, inputs.jobs);
  const Outcome run =
      Scenario(inputs, {find_policy("spread"), find_named(orders(), "skip")}).outcome;
  EXPECT_EQ(std::tie(run.started, run.dropped, run.wait_mean, run.completion_p95),
            std::tie(real.started, real.dropped, real.wait_mean, real.completion_p95));
  EXPECT_NEAR(run.allocated_percent, real.allocated_percent, 1e-9);
  EXPECT_NEAR(run.stranded_gpu_hours.value_or(0), real.stranded_gpu_hours.value_or(1), 1e-9);
}

TEST(Past, OnAnotherClusterOnlyTheTimesAreTold) {
  const Inputs inputs = parse_inputs("1x4", kSpreadPast);
  const Outcome real = outcome_in_hindsight(inputs.cluster, inputs.jobs);
  EXPECT_EQ(real.wait_max, 400);
  EXPECT_TRUE(std::isnan(real.allocated_percent) && std::isnan(real.free_nodes));
  EXPECT_EQ(Scenario(inputs, {}).when.at("old"), 100);
}

TEST(Past, AWindowBeginsAsTheClusterReallyWas) {
  Inputs inputs = parse_inputs(kTwoNodes, kSpreadPast);
  cut_window(inputs.jobs, seconds(400), seconds(900));
  const Scenario run(inputs, {});
  EXPECT_EQ(run.where.at("small"), "a:0");
  EXPECT_EQ(run.life.at("small"), "start@400 finished@700");
  EXPECT_EQ(run.outcome.wait_max, 300);
  EXPECT_EQ(outcome_in_hindsight(inputs.cluster, inputs.jobs).wait_max, 300);
  EXPECT_EQ(inputs.jobs.jobs.size(), 3);
}

TEST(Past, AJobThatNeverStartedTakesAsLongAsOthersOfItsSizeUntilItIsWithdrawn) {
  const Scenario run("9x4", R"(name,submit,gpus,service,real_state,real_start,real_end,as_of
a,0,4,,finished,0,10,
b,0,4,,finished,0,30,
c,0,4,,failed,0,900,
d,0,1,,finished,0,5,
like,0,4,,waiting,,,1000
unlike,0,2,,waiting,,,1000
withdrawn,0,4,,cancelled,,20,
service,0,4,yes,waiting,,,1000)");
  EXPECT_EQ(run.life.at("like"), "start@0 finished@30");
  EXPECT_EQ(run.life.at("unlike"), "start@0 finished@10");
  EXPECT_EQ(run.life.at("withdrawn"), "start@0 finished@20.001");
  EXPECT_EQ(run.life.at("service"), "start@0 finished@1000.001");
}

TEST(Past, AGangOfUnlikeWorkersKeepsEachOnItsNodeInAnyOrderOfNodes) {
  const Inputs inputs = parse_inputs(
      kTwoNodes, R"(gang,submit,workers,min_workers,gpus,real_start,real_nodes,recorded_from
g,0,1,,0.5,1,a:3,5
g,0,2,1,2,1,b|b,5)");
  Cluster reversed = inputs.cluster;
  std::ranges::reverse(reversed.nodes);
  EXPECT_EQ(Scenario(reversed, inputs.jobs, {}).where.at("g"), "b:0,1 b:2,3 a:3");
}

constexpr std::string_view kChangingNodes = R"(name,gpus,absent_during,cordoned_during
late,1,..1970-01-01 00:10,
drained,1,,1970-01-01 00:01..)";

TEST(Past, NoJobStartsOnANodeWhileItIsAwayOrCordoned) {
  const Scenario run(kChangingNodes, R"(name,submit,duration,gpus,tolerates_cordon,recorded_from
before,0,100,1,,0
plain,70,1000,1,,0
tolerant,80,10,1,yes,0)");
  EXPECT_EQ(run.life.at("before"), "start@0 finished@100");
  EXPECT_EQ(std::pair(run.where.at("plain"), run.when.at("plain")),
            std::pair(std::string("late:0"), 600.0));
  EXPECT_EQ(run.when.at("tolerant"), 100);
}

TEST(Past, OtherJobsGetTheClusterAsItWasAtTheLast) {
  const Inputs inputs = parse_inputs(kChangingNodes, "gpus\n1");
  EXPECT_EQ(Scenario(inputs, {}).where.at("job-0"), "late:0");
  EXPECT_THAT(inputs.notes, testing::ElementsAre(testing::EndsWith("at the last: 1 node")));
}

Snapshot scattered_snapshot() {
  const auto whole = [](int gpus) { return Demand::of(1, {.gpus = gpus, .share = kWholeGpu}); };
  return {.taken = seconds(9000),
          .cluster = parse_inputs(kTwoNodes, "").cluster,
          .demands = {whole(1), whole(4)},
          .jobs = {{.name = "big", .demand = 1, .submitted = seconds(10)},
                   {.name = "one", .workers = {{NodeId{0}, {2}}}, .started = seconds(5)},
                   {.name = "two",
                    .workers = {{NodeId{1}, {0}}},
                    .started = seconds(8000),
                    .time_limit = seconds(1060),
                    .comes_back = true}}};
}

Scenario from_the_present(const Presumptions& presumed, const RunOptions& options = {},
                          std::string_view later = "") {
  const Snapshot snapshot = scattered_snapshot();
  return {snapshot.cluster,
          workload_from(snapshot, presumed, parse_inputs(kTwoNodes, later).jobs,
                        [](const Snapshot::Job&) { return QueueId{}; }),
          options};
}

TEST(Present, ShowsWhatMovesWouldGain) {
  EXPECT_TRUE(from_the_present({}).dropped.contains("big"));
  const Scenario moving = from_the_present({}, {.defrag = {.enabled = true}});
  EXPECT_EQ(moving.where.at("one"), "a:2");
  EXPECT_THAT(moving.disturbed, testing::ElementsAre("two"));
  EXPECT_EQ(moving.when.at("big"), 0);
  EXPECT_TRUE(from_the_present({.moves_need_consent = true}, {.defrag = {.enabled = true}})
                  .dropped.contains("big"));
}

TEST(Present, JobsEndAsPresumedOrAtTheirLimitsAndLaterOnesFollow) {
  const Scenario run =
      from_the_present({.remaining = seconds(500)}, {}, "name,submit,gpus\nnext,100,4");
  EXPECT_EQ(run.life.at("two"), "start@0 finished@60");
  EXPECT_EQ(run.life.at("big"), "start@60 finished@560");
  EXPECT_EQ(run.when.at("next"), 500);
}

}  // namespace
}  // namespace berth
