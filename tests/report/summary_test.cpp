#include "berth/report/summary.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "berth/report/split.hpp"
#include "report/comparison.hpp"

namespace berth {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string text_of(const Comparison& comparison) { return format_text(comparison.results()); }
json json_of(const Comparison& comparison) {
  return json::parse(format_json(comparison.results()));
}

TEST(Links, AreShownOnlyWhereTheClusterHasLinksOrTiers) {
  const Experiment experiment{.policies = {find_policy("binpack")}, .runs = 2};
  const std::string_view jobs = "workers,gpus\n3,8";
  const Comparison plain("4x8", jobs, experiment);
  EXPECT_THAT(text_of(plain), Not(HasSubstr("Links")));
  EXPECT_THAT(format_json(plain.results()),
              Not(testing::AnyOf(HasSubstr("tier"), HasSubstr("bandwidth"), HasSubstr("comm"))));

  const Comparison tiered("4x8,leaf=2", jobs, experiment);
  EXPECT_THAT(text_of(tiered), HasSubstr(R"(
Links    multi-GPU jobs  bandwidth  of the best
binpack               1  50.0 GB/s      100.00%

By node  gangs  too wide  of gangs  wholly free
binpack      1         0     0.00%            1

By leaf  gangs  too wide  of gangs  wholly free
binpack      1         0     0.00%            0
)"));
  const json result = json_of(tiered).at("results").at(0);
  EXPECT_EQ(result.at("by_tier").at(1), json::parse(R"({"tier":"leaf", "gangs":1, "too_wide":0,
      "too_wide_percent":0, "free_domains":0})"));
  EXPECT_EQ(result.at("runs").at(1).at("by_tier"), result.at("by_tier"));
  EXPECT_EQ(result.at("ci95").at("by_tier").at(1).at("gangs"), 0);
}

TEST(Split, TellsPlacementFromOrder) {
  const Comparison loss("2x4", kScattered,
                        {.policies = {under("fifo", "spread"), under("skip", "binpack")}});
  EXPECT_EQ(json_of(loss).at("split"), json::parse(R"({"policy":"spread", "baseline":"binpack",
      "wait_mean_seconds": {"baseline":0, "placement":22.5, "order":20},
      "gpu_weighted_wait_mean_seconds": {"baseline":0, "placement":45, "order":20},
      "wait_max_seconds": {"baseline":0, "placement":90, "order":0}})"));
  EXPECT_EQ(
      describe(split_of(loss.policies).value_or(Split{})),
      "Against binpack, spread's placement alone lengthens the mean wait by 22.5 s; its queue "
      "order then lengthens it by 20.0 s.");
  EXPECT_EQ(json_of(loss).at("results").size(), 2);
  EXPECT_EQ(json_of(loss).at("results").at(0).at("order"), "fifo");
}

TEST(Split, GivesChangesAsPartsOfTheBaseline) {
  const Comparison gain("2x4", kScattered,
                        {.policies = {under("skip", "binpack"), under("fifo", "spread")}});
  EXPECT_THAT(text_of(gain), HasSubstr(R"(
Placement or order         mean wait  GPU-weighted wait        worst wait
spread                        42.5 s            1.1 min           1.5 min
binpack's placement  -42.5 s (-100%)   -1.1 min (-100%)  -1.5 min (-100%)
binpack's order                 none               none              none
binpack                        0.0 s              0.0 s             0.0 s
)"));
}

TEST(Split, IsNotRunUnderOneOrderOrWithoutAQueue) {
  const std::vector policies{under("fifo", "spread"), under("skip", "binpack")};
  for (const Experiment& experiment : {Experiment{.policies = policies, .order = orders().data()},
                                       Experiment{.policies = policies, .wait = false}}) {
    const Comparison comparison("2x4", kScattered, experiment);
    EXPECT_TRUE(comparison.policies.front().control_runs.empty());
    EXPECT_TRUE(json_of(comparison).at("split").is_null());
  }
}

TEST(Split, KeepsItsRunOutOfTheLogAndInTheProgress) {
  std::vector<std::string_view> observed;
  double done = 0;
  const Comparison comparison(
      "2x4", kScattered,
      {.policies = {under("fifo", "spread"), under("skip", "binpack")},
       .observe = [&](const PolicyInfo& policy, std::uint64_t /*seed*/) -> Observer* {
         observed.push_back(policy.name);
         return nullptr;
       },
       .progress = [&](double part) { done += part; }});
  EXPECT_THAT(observed, ElementsAre("spread", "binpack"));
  EXPECT_DOUBLE_EQ(done, 1);
}

TEST(Tables, BreakWaitsDownBySizeAndByQueue) {
  const Comparison comparison("2x4", kScattered, {.policies = {under("skip", "spread")}});
  EXPECT_THAT(text_of(comparison), HasSubstr(R"(
Mean wait / completion by size  jobs            spread
1 GPU                              2   0.0 s / 1.7 min
2-7 GPUs                           2  45.0 s / 1.2 min

Mean wait / completion by queue  jobs             spread
a                                   3    0.0 s / 1.2 min
b                                   1  1.5 min / 2.3 min
)"));
  const json b = json_of(comparison).at("results").at(0).at("by_queue").at(1);
  EXPECT_EQ(b.at("queue"), "b");
  EXPECT_EQ(b.at("completion_mean_seconds"), 140);
  EXPECT_EQ(b.at("fair_share_percent"), 0);
}

TEST(Tables, ShowTheLargestQueuesWhileTheJsonHasAll) {
  std::string jobs = "duration,gpus,queue\n1,1,q77\n";
  for (int i = 0; i < 100; ++i) jobs += "1,1,q" + std::to_string(i) + "\n";
  const Comparison comparison("1x1", jobs, {.policies = {find_policy("binpack")}});
  EXPECT_THAT(text_of(comparison),
              ContainsRegex("binpack\nq77 +2 [^\n]*\n(q[^\n]*\n){4}and 95 smaller\n"));
  EXPECT_EQ(json_of(comparison).at("results").at(0).at("by_queue").size(), 100);
}

TEST(Tables, ThatSayNothingAreLeftOut) {
  const Comparison comparison("9x4", kScattered, {.policies = {find_policy("binpack")}});
  EXPECT_THAT(text_of(comparison),
              AllOf(HasSubstr("\nWaits "), Not(HasSubstr("by size")), Not(HasSubstr("fairness")),
                    Not(HasSubstr("while jobs wait")), Not(HasSubstr("Restarts")),
                    Not(HasSubstr("Assumed"))));
}

TEST(Tables, StateWhatARestartIsAssumedToCost) {
  Experiment experiment{.policies = {find_policy("binpack")},
                        .preemption = {.by_priority = true},
                        .restart_cost = std::chrono::seconds(90)};
  EXPECT_THAT(text_of({"9x4", kScattered, experiment}),
              AllOf(HasSubstr("a preempted job keeps its progress and runs 90 s longer.\n"),
                    HasSubstr("\nRestarts  preemptions  lost to preemption\n")));
  experiment.defrag.enabled = true;
  EXPECT_THAT(text_of({"9x4", kScattered, experiment}),
              HasSubstr("a moved or preempted job keeps its progress and runs 90 s longer; a moved "
                        "one starts again at once."));
}

TEST(Tables, KeepANameShortAndHarmlessToATerminal) {
  EXPECT_EQ(label_for("a\033[2J\nb"), "a?[2J?b");
  EXPECT_EQ(label_for(std::string(38, 'a') + "ééé"), std::string(38, 'a') + "é…");
}

}  // namespace
}  // namespace berth
