#include "berth/report/finding.hpp"

#include <gmock/gmock.h>

#include "report/comparison.hpp"

namespace berth {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

std::string finding(std::string_view cluster, std::string_view jobs, Experiment experiment) {
  return finding_of(Comparison(cluster, jobs, std::move(experiment)).results());
}

/// Of two policies, with the outcomes of their runs made up.
std::string finding(std::vector<Outcome> first, std::vector<Outcome> second) {
  Comparison comparison("1x1", "gpus\n1",
                        {.policies = {under("skip", "berth"), under("skip", "fgd")}});
  comparison.policies[0].runs = std::move(first);
  comparison.policies[1].runs = std::move(second);
  return finding_of(comparison.results());
}

Outcome waits(double mean, double worst, double dropped = 0) {
  Outcome outcome;
  outcome.wait_mean = mean;
  outcome.wait_max = worst;
  outcome.dropped = dropped;
  return outcome;
}

TEST(Finding, OfOnePolicyGivesItsFigures) {
  EXPECT_EQ(finding("2x4", kScattered, {.policies = {under("skip", "spread")}}),
            "With spread, the mean wait is 22.5 s, and GPU allocation is 27.50%.");
}

TEST(Finding, ComparesWithTheBestOfTheOthers) {
  EXPECT_EQ(
      finding("2x4", kScattered,
              {.policies = {under("skip", "spread"), under("fifo", "spread"),
                            under("skip", "binpack")}}),
      "With spread, the mean wait is 22.5 s, longer than with binpack (0.0 s, the best of the "
      "others).");
}

TEST(Finding, WordsGainsLossesAndTies) {
  EXPECT_EQ(finding({waits(30, 50)}, {waits(40, 55)}),
            "With berth, the mean wait is 30.0 s, 25% shorter than with fgd (40.0 s).");
  EXPECT_THAT(finding({waits(40, 55)}, {waits(30, 50)}),
              EndsWith("33% longer than with fgd (30.0 s)."));
  EXPECT_THAT(finding({waits(30, 50)}, {waits(30, 50)}),
              EndsWith("s, the same as with fgd (30.0 s)."));
  EXPECT_THAT(finding({waits(30.01, 50)}, {waits(30, 50)}), HasSubstr("about the same as"));
  EXPECT_THAT(finding({waits(0.1, 50)}, {waits(50, 50)}), HasSubstr("0.1 s, shorter than"));
}

TEST(Finding, SaysWhatAMeanWaitWasBoughtWith) {
  EXPECT_THAT(finding({waits(30, 58)}, {waits(40, 55)}),
              EndsWith(", but the worst wait is longer (58.0 s against 55.0 s)."));
  EXPECT_THAT(finding({waits(30, 50, 2)}, {waits(40, 55)}),
              EndsWith(", but the number of jobs dropped is higher (2 against 0)."));
  EXPECT_THAT(finding({waits(40, 50)}, {waits(30, 55)}),
              HasSubstr("but the worst wait is shorter"));
}

TEST(Finding, ClaimsNoGainThatTheRunsDoNotBearOut) {
  EXPECT_THAT(finding({waits(10, 50), waits(41, 50)}, {waits(20, 50), waits(40, 50)}),
              HasSubstr("not clearly shorter than"));
  EXPECT_THAT(finding({waits(10, 50), waits(30, 50)}, {waits(20, 50), waits(40, 50)}),
              HasSubstr("33% shorter"));
}

TEST(Finding, WithoutAQueueIsOfWhatIsDroppedOrAllocated) {
  const std::vector policies{find_policy("binpack"), find_policy("spread")};
  EXPECT_EQ(finding("2x4", kScattered, {.policies = policies, .wait = false}),
            "With binpack, the GPU volume dropped is 0.00%, 50.00 points lower than with spread "
            "(50.00%).");
  EXPECT_EQ(finding("2x4", "gpus\n1", {.policies = policies, .fill = 0.5}),
            "With binpack, GPU allocation is 50.00%, the same as with spread (50.00%).");
}

TEST(Finding, SaysSoWhenThereIsNothingToRankBy) {
  const Experiment experiment{.policies = {find_policy("binpack")}};
  EXPECT_EQ(finding("9x4", kScattered, experiment),
            "With binpack, every job that can fit starts at once.");
  EXPECT_EQ(finding("1x4", "workers,gpus\n1,5", experiment), "No job can fit this cluster.");
  EXPECT_THAT(finding("gpus,cpus\n1,1", "gpus,cpus\n0,1\n0,1", experiment),
              HasSubstr("the number of jobs dropped is 1"));
}

}  // namespace
}  // namespace berth
