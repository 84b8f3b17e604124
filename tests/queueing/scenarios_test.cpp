// What goes wrong for users of other schedulers, each with its right outcome; and gangs, quotas,
// preemption and moves under every order.

#include <set>

#include <gmock/gmock.h>

#include "support/scenario.hpp"

namespace berth {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;
using testing::UnorderedElementsAre;

class UnderEveryOrder : public testing::TestWithParam<const char*> {
 protected:
  /// Bin-packing, so that where jobs go is plain.
  static RunOptions options() {
    RunOptions options = in_order(GetParam());
    options.policy = find_policy("binpack");
    options.explain = "big";
    return options;
  }
  static RunOptions moving(double hourly_budget = 0.25, int free_nodes = 0) {
    RunOptions moves = options();
    moves.defrag = {true, hourly_budget, free_nodes};
    return moves;
  }
  static RunOptions preempting() {
    RunOptions evicts = options();
    evicts.preemption = {.by_priority = true, .to_reclaim = true};
    return evicts;
  }
};

using Moves = UnderEveryOrder;
using Gangs = UnderEveryOrder;
using Quotas = UnderEveryOrder;
using Evictions = UnderEveryOrder;

auto every_order() { return testing::Values("berth", "skip", "fifo"); }
std::string order_name(const testing::TestParamInfo<const char*>& info) { return info.param; }
INSTANTIATE_TEST_SUITE_P(, Moves, every_order(), order_name);
INSTANTIATE_TEST_SUITE_P(, Gangs, every_order(), order_name);
INSTANTIATE_TEST_SUITE_P(, Quotas, every_order(), order_name);
INSTANTIATE_TEST_SUITE_P(, Evictions, every_order(), order_name);

/// From 20 s, three nodes of 8 hold 4+2+1, 4+2 and 4+2+1. Jobs named x only shape that.
std::string scattered(std::string_view ones_move = "yes", std::string_view others_move = "yes") {
  return fmt::format(R"(name,submit,duration,gpus,movable
a4,0,1d,4,{1}
a2,1,1d,2,{1}
a1,2,1d,1,{0}
xa,3,17,1,
b4,4,1d,4,{1}
b2,5,1d,2,{1}
xb,6,14,2,
c4,7,1d,4,{1}
c2,8,1d,2,{1}
c1,9,1d,1,{0}
)",
                     ones_move, others_move);
}
constexpr const char* kBigJob = "big,100,1h,4,\n";

TEST_P(Moves, NothingMovesUnlessAsked) {
  const Scenario run("3x8", scattered() + kBigJob, options());
  EXPECT_THAT(run.disturbed, IsEmpty());
  EXPECT_GE(run.when.at("big"), 86400);
}

TEST_P(Moves, AFewBringScatteredGpusTogether) {
  const Scenario run("3x8", scattered() + kBigJob, moving());
  EXPECT_EQ(run.when.at("big"), 100);
  // A job of 2 and a job of 1 is the least that will do.
  EXPECT_THAT(run.disturbed, UnorderedElementsAre(testing::EndsWith("2"), testing::EndsWith("1")));
}

TEST_P(Moves, SayWhyNoneWouldHelp) {
  const auto story = [](const std::string& jobs, const RunOptions& moves) {
    const Scenario run("3x8", jobs, moves);
    EXPECT_THAT(run.disturbed, IsEmpty());
    return run.outcome.explanation.at(1);
  };
  EXPECT_THAT(story(scattered() + "big,100,1h,5,\n", moving()), HasSubstr("too little is free"));
  EXPECT_THAT(story(scattered("no", "no") + kBigJob, moving()), HasSubstr("may not be moved"));
  EXPECT_THAT(story(scattered("no") + kBigJob, moving(1)), HasSubstr("no place was found"));
  EXPECT_THAT(story(scattered() + kBigJob, moving(0.1)), HasSubstr("would pass the budget"));
}

TEST_P(Moves, WaitForTheBudgetToComeBack) {
  // Four nodes hold 1 of 2 each, and the budget is one GPU an hour.
  const Scenario run("4x2", R"(name,submit,duration,gpus
a,0,,1
xa,1,19,1
b,2,,1
xb,3,17,1
c,4,,1
xc,5,15,1
d,6,,1
first,100,,2
second,200,,2
)",
                     moving(0.125));
  EXPECT_EQ(run.when.at("first"), 100);
  EXPECT_EQ(run.when.at("second"), 3700);
}

TEST_P(Moves, AMovedJobKeepsItsProgressAndRunsLonger) {
  RunOptions moves = moving();
  moves.restart_cost = std::chrono::seconds(70);
  const Scenario run("2x2", R"(name,submit,duration,gpus,movable
a,0,1000,1,yes
x,1,9,1,
b,2,1000,1,no
big,100,10,2,
)",
                     moves);
  EXPECT_EQ(run.life.at("a"), "start@0 moved@100 start@100 finished@1070");
  EXPECT_EQ(run.where.at("a"), "node-1:1");
}

TEST_P(Moves, FreeAsManyWholeNodesAsAskedAndNoMore) {
  const char* jobs = R"(name,submit,duration,gpus
a,0,,1
xa,1,19,3
b,2,,1
xb,3,17,3
c,4,,1
xc,5,15,3
d,6,,1
xd,7,13,3
)";
  for (const int wanted : {0, 1, 2, 3, 4}) {
    const Scenario run("4x4", jobs, moving(1, wanted));
    std::set<std::string> used;
    for (const char* job : {"a", "b", "c", "d"}) used.insert(run.where.at(job).substr(0, 6));
    EXPECT_THAT(used, SizeIs(4 - std::min(wanted, 3))) << wanted;
    EXPECT_THAT(run.disturbed, SizeIs(std::min(wanted, 3))) << wanted;
  }
}

TEST_P(Gangs, HoldNothingUntilAllFitsSoAllStartOnceTheClusterDrains) {
  std::string jobs = "name,submit,duration,workers,gpus\nfirst,0,100,13,1\n";
  for (int i = 0; i < 24; ++i) jobs += fmt::format("g{},1,100,{},1\n", i, 8 - i % 8);
  const Scenario run("2x8", jobs, options());
  EXPECT_THAT(run.dropped, IsEmpty());
  EXPECT_GE(run.when.at("g0"), 100);
  EXPECT_THAT(run.where.at("g0"), testing::MatchesRegex("(node-.:. ?){8}"));
}

TEST_P(Gangs, OneWorkersDeviceDoesNotBlockTheNext) {
  // Wherever the policy would put the first, only one node suits the second.
  for (const PolicyInfo& policy : policies()) {
    RunOptions placed = options();
    placed.policy = &policy;
    const Scenario run("name,gpus,gpu_model\na,2,A100\nb,4,T4\n",
                       "gang,workers,gpus,gpu_model\ng,2,2,\ng,1,1,A100\n", placed);
    EXPECT_EQ(run.where.at("g"), "b:0,1 b:2,3 a:0") << policy.name;
  }
}

TEST_P(Gangs, SharesThatArriveTogetherDoNotOverfillAGpu) {
  const Scenario run("gpus,gpu_memory\n1,24Gi\n",
                     "name,duration,gpu_memory\na,50,12Gi\nb,50,12Gi\nc,50,12Gi\n", options());
  EXPECT_EQ(run.when, (std::map<std::string, double>{{"a", 0}, {"b", 0}, {"c", 50}}));
}

TEST_P(Gangs, GrowWhenThereIsRoomAndRunAtThePaceOfTheirWorkers) {
  const Scenario run("1x4", R"(name,submit,duration,workers,min_workers,gpus
other,0,101,2,,1
elastic,1,100,4,1,1
)",
                     options());
  // Half of its work takes 100 s with two workers, and the rest 50 s with four.
  EXPECT_EQ(run.life.at("elastic"), "start@1 grow1@1 grow2@101 finished@151");
}

TEST_P(Gangs, AnotherJobsMinimumGoesBeforeElasticMembers) {
  const Scenario run("1x4", R"(name,submit,duration,workers,min_workers,gpus
other,0,100,3,,1
elastic,1,,4,1,1
later,2,100,3,,1
)",
                     options());
  EXPECT_EQ(run.life.at("elastic"), "start@1 grow3@200");
}

TEST_P(Quotas, TwoQueuesAreNeverGivenTheSameNode) {
  const Scenario run("2x8", "name,duration,workers,gpus,queue\ngang,100,2,8,a\none,100,1,8,b\n",
                     options());
  EXPECT_EQ(std::abs(run.when.at("gang") - run.when.at("one")), 100);
}

TEST_P(Quotas, ACapCoversTheQueuesUnderItAndHoldsUpNoOther) {
  const Inputs inputs = parse_inputs("1x8", R"(name,submit,duration,gpus,queue
first,0,100,3,a
big,1,100,2,b
other,2,100,2,c
never,3,100,5,b
)",
                                     "queues: [{name: p, cap: 4, queues: [{name: a}, {name: b}]},"
                                     " {name: c}]");
  const Scenario run(inputs, options());
  EXPECT_EQ(run.when.at("big"), 100);
  EXPECT_EQ(run.when.at("other"), 2);
  EXPECT_THAT(run.outcome.explanation, Contains(HasSubstr("take queue p over its cap")));
  EXPECT_THAT(run.dropped.at("never"), HasSubstr("over its cap even alone"));
}

TEST_P(Quotas, AGuaranteeIsLentButNotWhatIsKept) {
  const Inputs inputs = parse_inputs("1x8", R"(name,submit,duration,gpus,queue
borrows,0,100,6,b
waits,1,100,1,b
owner,2,100,2,a
)",
                                     "queues: [{name: a, guarantee: 6, keep: 2}, {name: b}]");
  EXPECT_EQ(Scenario(inputs, options()).when,
            (std::map<std::string, double>{{"borrows", 0}, {"waits", 100}, {"owner", 2}}));
}

TEST_P(Evictions, NoneUnlessAsked) {
  const Scenario run("1x8", "name,submit,duration,gpus,priority\nlow,0,1d,8,0\nbig,1h,1h,8,9\n",
                     options());
  EXPECT_THAT(run.disturbed, IsEmpty());
}

TEST_P(Evictions, NoneForAJobThatWouldStillFitNowhere) {
  std::string jobs = "name,submit,duration,gpus,priority,preemptible\n";
  for (int node = 0; node < 4; ++node) {
    jobs += fmt::format("pin{0},{0},,2,0,no\na{0},{0},2h,3,0,\nb{0},{0},2h,3,0,\n", node);
  }
  const Scenario run("4x8", jobs + "big,1h,1h,8,9,\nsmall,3h,1h,1,0,\n", preempting());
  EXPECT_THAT(run.disturbed, IsEmpty());
  EXPECT_TRUE(run.dropped.contains("big"));
  if (std::string_view(GetParam()) != "fifo") {
    EXPECT_EQ(run.when.at("small"), 3 * 3600);
  }
}

TEST_P(Evictions, OneVictimWhereOneWillDo) {
  std::string jobs = "name,submit,duration,gpus,priority\n";
  for (int i = 0; i < 12; ++i) jobs += fmt::format("one{0},{0},,1,0\n", i);
  const Scenario run("1x16", jobs + "four,20,,4,0\nbig,1h,,4,9\n", preempting());
  EXPECT_THAT(run.disturbed, ElementsAre("four"));
  EXPECT_EQ(run.when.at("big"), 3600);
}

TEST_P(Evictions, SpareEqualsAndYoungJobsAndCostARestart) {
  const Scenario run("1x8", R"(name,submit,duration,gpus,priority
low,0,1000,8,0
big,100,2000,8,9
equal,700,100,8,9
)",
                     preempting());
  EXPECT_EQ(run.life.at("big"), "start@600 finished@2600");
  EXPECT_EQ(run.life.at("low"), "start@0 preempted@600 start@2700 finished@3400");
}

TEST_P(Evictions, AGangLosesElasticMembersOrGoesWhole) {
  const auto life_beside = [](int gpus) {
    const std::string jobs = fmt::format(
        "name,submit,duration,workers,min_workers,gpus,queue\ngang,0,,4,2,2,b\nbig,1h,1h,1,,{},a\n",
        gpus);
    const Inputs inputs = parse_inputs("1x8", jobs, "queues: [{name: a, guarantee: 8}, {name: b}]");
    return Scenario(inputs, preempting()).life.at("gang");
  };
  EXPECT_EQ(life_beside(2), "start@0 grow2@0 shrink1@3600 grow1@7200");
  EXPECT_EQ(life_beside(4), "start@0 grow2@0 shrink2@3600 grow2@7200");
  EXPECT_EQ(life_beside(5), "start@0 grow2@0 preempted@3600 start@7200 grow2@7200");
}

TEST_P(Evictions, ElasticMembersYieldToAQueueThatHasLess) {
  const Scenario run("1x8", R"(name,submit,duration,workers,min_workers,gpus,queue
gang,0,,8,1,1,a
own,1h,1h,1,,1,a
big,2h,1h,1,,2,b
)",
                     preempting());
  if (std::string_view(GetParam()) == "fifo") {
    EXPECT_THAT(run.disturbed, IsEmpty());
    return;
  }
  EXPECT_EQ(run.when.at("big"), 2 * 3600);
  EXPECT_THAT(run.life.at("gang"), StartsWith("start@0 grow7@0 shrink2@7200"));
  EXPECT_EQ(run.outcome.preemptions, 1);
}

TEST_P(Evictions, FallOnTheLowestQueueWithoutCascading) {
  const Inputs inputs = parse_inputs("1x8", R"(name,submit,duration,gpus,priority,queue
x,0,30000,2,9,a
y,0,30000,1,0,c
z,0,30000,1,0,c
big,1000,8000,6,1,c
)",
                                     "queues: [{name: a}, {name: c, priority: 1}]");
  EXPECT_THAT(Scenario(inputs, preempting()).disturbed, ElementsAre("x"));
}

TEST_P(Evictions, SayWhyThereAreNone) {
  const auto story = [](std::string_view low) {
    const std::string jobs = fmt::format(
        "name,submit,duration,gpus,priority,preemptible\nlow,0,1d,8,0,{}\nbig,60,1h,8,9,\n", low);
    return Scenario("1x8", jobs, preempting()).outcome.explanation;
  };
  EXPECT_THAT(story("yes"), Contains(HasSubstr("have yet to run their minimum time")));
  EXPECT_THAT(story("no"), Contains(HasSubstr("would not make room")));
}

TEST_P(Evictions, ReclaimTakesBackOnlyWhatIsOwedAndOnlyFromBorrowers) {
  const auto run = [](std::string_view borrower) {
    std::string jobs = "name,submit,gpus,queue\nc,0,2,c\n";
    for (int i = 0; i < 6; ++i) jobs += fmt::format("b{0},1,1,b\na{0},1h,1,a\n", i);
    const std::string queues = fmt::format(
        "queues: [{{name: a, guarantee: 3}}, {{name: b, {}}}, {{name: c, guarantee: 2}}]",
        borrower);
    return Scenario(parse_inputs("1x8", jobs, queues), preempting());
  };
  EXPECT_THAT(run("guarantee: 1").disturbed,
              ElementsAre(StartsWith("b"), StartsWith("b"), StartsWith("b")));
  EXPECT_THAT(run("guarantee: 5").disturbed, ElementsAre(StartsWith("b")));
  EXPECT_THAT(run("reclaimable: no").disturbed, IsEmpty());
}

TEST_P(Evictions, NoQueueReclaimsItsWayPastItsGuarantee) {
  // Only without low would the guarantee cover big; and without other, low need not go.
  const Inputs inputs = parse_inputs(
      "1x8", "name,submit,gpus,priority,queue\nlow,0,2,0,a\nother,0,4,0,b\nbig,1h,4,9,a\n",
      "queues: [{name: p, cap: 6, queues: [{name: a, guarantee: 4}, {name: b}]}]");
  EXPECT_THAT(Scenario(inputs, preempting()).disturbed, testing::Not(ElementsAre("other")));
}

TEST_P(Evictions, AMemberHasItsOwnMinimumRunTime) {
  const Scenario run("1x4", R"(name,submit,duration,workers,min_workers,gpus,priority
other,0,1000,1,,2,0
gang,1,,2,1,2,0
big,1001,1h,1,,2,9
)",
                     preempting());
  EXPECT_EQ(run.life.at("gang"), "start@1 grow1@1000 shrink1@1600 grow1@5200");
}

TEST_P(Evictions, AGangThatBorrowsOnlyByItsMembersKeepsItsMinimum) {
  const Inputs inputs = parse_inputs(
      "1x8", "name,submit,workers,min_workers,gpus,queue\ngang,0,4,1,2,b\nbig,1h,1,,8,a\n",
      "queues: [{name: a, priority: 1}, {name: b, guarantee: 2}]");
  EXPECT_EQ(Scenario(inputs, preempting()).life.at("gang"), "start@0 grow3@0");
}

TEST_P(Evictions, AQueuesPriorityDoesNotBeatAGuarantee) {
  const Inputs inputs =
      parse_inputs("1x8", "name,submit,gpus,queue\nowed,0,1,b\nborrowed,0,7,b\nbig,1h,8,a\n",
                   "queues: [{name: a, priority: 1}, {name: b, guarantee: 2}]");
  EXPECT_THAT(Scenario(inputs, preempting()).disturbed, IsEmpty());
}

TEST_P(Evictions, ClaimsThatGoRoundInACircleComeToRest) {
  // By priority big beats owed, which by its guarantee beats urgent, whose queue beats big's.
  const Inputs inputs = parse_inputs(
      "1x8", "name,submit,gpus,priority,queue\nowed,0,2,0,b\nbig,1,8,9,b\nurgent,2,8,0,a\n",
      "queues: [{name: a, priority: 1}, {name: b, guarantee: 2}]");
  for (const int shield : {0, 10}) {
    RunOptions evicts = preempting();
    evicts.preemption.min_run_time = std::chrono::minutes(shield);
    EXPECT_LT(Scenario(inputs, evicts).disturbed.size(), 12);
  }
}

TEST_P(Evictions, MakeRoomUnderACapToo) {
  const Inputs inputs =
      parse_inputs("2x8", "name,submit,gpus,priority,queue\nlow,0,4,0,a\nbig,1h,4,9,a\n",
                   "queues: [{name: a, cap: 4}]");
  const Scenario run(inputs, preempting());
  EXPECT_THAT(run.disturbed, ElementsAre("low"));
  EXPECT_EQ(run.when.at("big"), 3600);
}

}  // namespace
}  // namespace berth
