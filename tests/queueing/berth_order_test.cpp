// What berth's own order promises. Margins are wide, so that its constants can be tuned.

#include <algorithm>
#include <cmath>
#include <random>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "support/data.hpp"
#include "support/scenario.hpp"

namespace berth {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr int kHour = 3600;
constexpr int kDay = 24 * kHour;

/// Rows of a jobs file, alike but for their names and arrivals.
struct Stream {
  std::string name;
  int count = 1;
  int from = 0;
  int every = 0;
  /// Empty for jobs that never end.
  std::string duration = "1h";
  int gpus = 1;
  std::string limit{};
  std::string queue = "default";
  int cpus = 0;
  bool service = false;
};

std::string jobs_of(const std::vector<Stream>& streams) {
  std::string text = "name,submit,duration,gpus,time_limit,queue,cpus,service\n";
  for (const Stream& s : streams) {
    for (int i = 0; i < s.count; ++i) {
      text += fmt::format("{}{},{},{},{},{},{},{},{}\n", s.name,
                          s.count > 1 ? std::to_string(i) : "", s.from + i * s.every, s.duration,
                          s.gpus, s.limit, s.queue, s.cpus, s.service);
    }
  }
  return text;
}

/// Bin-packing, so that only the order is on trial.
RunOptions packed(std::string_view order = "berth") {
  RunOptions options = in_order(order);
  options.policy = find_policy("binpack");
  options.explain = "big";
  return options;
}

Scenario play(std::string_view cluster, const std::vector<Stream>& streams,
              std::string_view queues = "", const RunOptions& options = packed()) {
  return {parse_inputs(cluster, jobs_of(streams), queues), options};
}

/// How many jobs of a stream started from the one time to the other.
double starts(const Scenario& run, std::string_view stream, double from, double until) {
  return static_cast<double>(std::ranges::count_if(run.when, [&](const auto& entry) {
    return entry.first.starts_with(stream) && entry.second >= from && entry.second < until;
  }));
}

Stream backlog(const std::string& queue, int gpus = 1, int cpus = 0) {
  return {.name = queue, .count = 600, .gpus = gpus, .queue = queue, .cpus = cpus};
}

/// The mean number of a backlog's one-hour jobs that ran, over the first day.
double running(const Scenario& run, std::string_view queue) {
  return starts(run, queue, 0, kDay) / 24;
}

TEST(FairShares, FollowWeightsWhateverTheJobsSizes) {
  const Scenario run = play("3x8", {backlog("a"), backlog("b", 4), backlog("c")},
                            "queues: [{name: a, weight: 3}, {name: b, weight: 2}, {name: c}]");
  EXPECT_NEAR(running(run, "a"), 12, 1);
  EXPECT_NEAR(4 * running(run, "b"), 8, 1);
  EXPECT_NEAR(running(run, "c"), 4, 1);
}

TEST(FairShares, AreDividedLevelByLevel) {
  const Scenario run =
      play("2x8", {backlog("a"), backlog("b"), backlog("c")},
           "queues: [{name: p, queues: [{name: a, weight: 3}, {name: b}]}, {name: c}]");
  EXPECT_NEAR(running(run, "a"), 6, 0.5);
  EXPECT_NEAR(running(run, "b"), 2, 0.5);
  EXPECT_NEAR(running(run, "c"), 8, 0.5);
}

TEST(FairShares, HoldUnderACap) {
  const Scenario run =
      play("2x8", {backlog("a"), backlog("b")},
           "queues: [{name: p, cap: 8, queues: [{name: a, weight: 3}, {name: b}]}]");
  EXPECT_NEAR(running(run, "a"), 6, 0.5);
  EXPECT_NEAR(running(run, "b"), 2, 0.5);
}

TEST(FairShares, AreOfEachQueuesDominantResource) {
  // The example of the DRF paper: each gets two thirds of what it needs most.
  const Scenario run = play("gpus,cpus\n9,18\n", {backlog("a", 1, 4), backlog("b", 3, 1)});
  EXPECT_NEAR(running(run, "a"), 3, 0.4);
  EXPECT_NEAR(running(run, "b"), 2, 0.3);
}

TEST(FairShares, ComeAfterGuaranteesAndQueuePriorities) {
  const Scenario run =
      play("2x8", {backlog("a"), backlog("b"), backlog("c")},
           "queues: [{name: a, guarantee: 5}, {name: b, priority: 1}, {name: c, weight: 9}]");
  EXPECT_EQ(running(run, "a"), 5);
  EXPECT_EQ(running(run, "b"), 11);
}

TEST(FairShares, WhatIsIdleIsBorrowedAndComesBackAsJobsEnd) {
  Stream owner = backlog("a");
  owner.from = 10 * kHour - 1;
  const Scenario run =
      play("1x8", {owner, backlog("b")}, "queues: [{name: a, guarantee: 6}, {name: b}]");
  EXPECT_EQ(starts(run, "b", 0, 10 * kHour), 80);
  EXPECT_GE(starts(run, "a", 10 * kHour, 11 * kHour), 6);
  EXPECT_THAT(run.disturbed, testing::IsEmpty());
}

TEST(ShortJobsFirst, ByTheirTimeLimits) {
  const Scenario run = play("1x1", {{.name = "first"},
                                    {.name = "long", .from = 1, .limit = "1d"},
                                    {.name = "short", .from = 2, .limit = "1h"}});
  EXPECT_LT(run.when.at("short"), run.when.at("long"));
}

TEST(ShortJobsFirst, ByWhatJobsOfTheirSizeHaveTakenHereOrInTheHistory) {
  for (const auto& [quick, slow] : {std::pair(3, 4), {4, 3}}) {
    const std::vector<Stream> lessons{
        {.name = "q", .count = 10, .every = kDay, .duration = "5m", .gpus = quick},
        {.name = "s", .count = 10, .from = kHour, .every = kDay, .duration = "10h", .gpus = slow}};
    const std::vector<Stream> test{{.name = "first", .from = 20 * kDay, .gpus = slow},
                                   {.name = "long", .from = 20 * kDay + 1, .gpus = slow},
                                   {.name = "short", .from = 20 * kDay + 2, .gpus = quick}};
    std::vector<Stream> both = lessons;
    both.insert(both.end(), test.begin(), test.end());
    const Scenario learnt = play("1x4", both);
    EXPECT_LT(learnt.when.at("short"), learnt.when.at("long"));

    const Workload history = parse_inputs("1x4", jobs_of(lessons)).jobs;
    RunOptions options = packed();
    options.history = &history;
    const Scenario told = play("1x4", test, "", options);
    EXPECT_LT(told.when.at("short"), told.when.at("long"));
  }
}

TEST(Reservations, BoundTheWaitOfAJobThatNeedsAllThatALimitAllows) {
  for (const auto& [queues, queue] :
       {std::pair("queues: [{name: default, cap: 8}]", "default"),
        {"queues: [{name: p, cap: 8, queues: [{name: default}, {name: b}]}]", "b"},
        {"queues: [{name: default}, {name: b}, {name: idle, keep: 8}]", "b"}}) {
    const Scenario run = play("2x8",
                              {{.name = "s", .count = 4 * kDay / 400, .every = 400},
                               {.name = "big", .from = 5 * kHour, .gpus = 8, .queue = queue}},
                              queues);
    EXPECT_LT(run.when.at("big"), kDay) << queues;
  }
}

TEST(Reservations, AHopelessOlderJobDoesNotLiftTheBoundOnOthers) {
  const Scenario run = play("3x8", {{.name = "service", .duration = "", .service = true},
                                    {.name = "hopeless", .from = 10, .gpus = 24},
                                    {.name = "s", .count = 4 * kDay / 140, .every = 140},
                                    {.name = "big", .from = 5 * kHour, .gpus = 8}});
  EXPECT_LT(run.when.at("big"), kDay);
}

TEST(Reservations, BoundALargeJobsWaitHoweverLongSmallOnesKeepComing) {
  for (const char* queue : {"default", "other"}) {
    const auto wait = [&](std::string_view order, int days) {
      // Somewhat more than the cluster can run.
      const std::vector<Stream> jobs{{.name = "s", .count = days * kDay / 200, .every = 200},
                                     {.name = "big", .from = 5 * kHour, .gpus = 8, .queue = queue}};
      return play("2x8", jobs, "", packed(order)).when.at("big") - 5 * kHour;
    };
    EXPECT_GT(wait("skip", 4), 3 * kDay);
    EXPECT_LT(wait("berth", 4), 12 * kHour) << queue;
    EXPECT_EQ(wait("berth", 4), wait("berth", 2)) << queue;
  }
}

/// The large job's queue is owed the whole cluster, so it reserves at once.
constexpr const char* kOwed = "queues: [{name: owed, guarantee: 8}, {name: default}]";
Stream big_job(int from) { return {.name = "big", .from = from, .gpus = 8, .queue = "owed"}; }

TEST(Reservations, AreBackfilledByJobsThatEndInTime) {
  const Scenario run =
      play("1x8",
           {{.name = "first", .duration = "10h", .gpus = 4, .limit = "10h"},
            big_job(1),
            {.name = "long", .from = 2, .duration = "11h", .limit = "11h"},
            {.name = "short", .count = 30, .from = 3, .every = kHour / 2, .limit = "1h"}},
           kOwed);
  EXPECT_EQ(run.when.at("big"), 10 * kHour);
  EXPECT_GT(run.when.at("long"), 10 * kHour);
  EXPECT_GE(starts(run, "short", 0, 10 * kHour), 15);
}

TEST(Reservations, TakeTheNodeThatDrainsFirst) {
  for (const auto& [first, second, other] :
       {std::tuple("2h", "20h", "node-1"), {"20h", "2h", "node-0"}}) {
    const Scenario run =
        play("2x8",
             {{.name = "a", .duration = first, .gpus = 5, .limit = first},
              {.name = "b", .from = 1, .duration = second, .gpus = 5, .limit = second},
              big_job(2),
              {.name = "long", .count = 6, .from = 3, .duration = "2d", .limit = "2d"}},
             kOwed);
    EXPECT_LE(run.when.at("big"), 2 * kHour + 1);
    EXPECT_EQ(run.when.at("long2"), 3);
    EXPECT_THAT(run.where.at("long2"), HasSubstr(other));
  }
}

/// A day of jobs that end, to learn from; `blocker`; the large job; and then a stream of small
/// ones.
Scenario behind(Stream blocker, int big_from) {
  blocker.duration = "";
  blocker.from = kDay;
  return play("1x8",
              {{.name = "past", .count = 20, .every = kHour},
               blocker,
               big_job(big_from),
               {.name = "s", .count = 400, .from = big_from + 1, .every = kHour}},
              kOwed);
}

TEST(Reservations, AreNeverMadeBehindAServiceOrAJobOlderThanAllExperience) {
  for (const Scenario& run : {behind({.name = "service", .service = true}, kDay + 1),
                              behind({.name = "ancient"}, 3 * kDay)}) {
    EXPECT_THAT(run.outcome.explanation, Not(Contains(HasSubstr("drained"))));
    EXPECT_EQ(run.outcome.wait_max, 0);
  }
}

TEST(Reservations, ExpireWhenTheNodesDoNotDrain) {
  const Scenario run = behind({.name = "stuck"}, kDay + 1);
  EXPECT_THAT(run.outcome.explanation, Contains(HasSubstr("drained")));
  EXPECT_THAT(run.dropped, testing::ElementsAre(testing::Key("big")));
  EXPECT_LT(run.outcome.wait_max, 12 * kHour);

  // With no arrival or departure to prompt it.
  const Scenario quiet = play("1x8",
                              {{.name = "stuck", .duration = "", .limit = "1h"},
                               big_job(1),
                               {.name = "long", .from = 2, .limit = "1d"}},
                              kOwed);
  EXPECT_GT(quiet.when.at("long"), kHour);
  EXPECT_LT(quiet.when.at("long"), 12 * kHour);
}

/// Two teams' jobs, of 1 to 8 GPUs and 10 minutes to 8 hours, that together overload 32 GPUs by
/// about a fifth. All give honest limits.
Inputs two_teams(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Stream> jobs;
  for (int i = 0, now = 0; i < 800; ++i, now += static_cast<int>(random() % 1300)) {
    const std::string duration =
        std::to_string(std::array{600, kHour, 2 * kHour, 8 * kHour}.at(random() % 4));
    const std::string team = i % 2 == 0 ? "a" : "b";
    jobs.push_back({.name = team + std::to_string(i),
                    .from = now,
                    .duration = duration,
                    .gpus = std::array{1, 1, 1, 1, 2, 2, 4, 8}.at(random() % 8),
                    .limit = duration,
                    .queue = team});
  }
  return parse_inputs("4x8", jobs_of(jobs));
}

TEST(Blindness, HowLongUnfinishedJobsWillRunChangesNothingYet) {
  constexpr double kCut = 3 * kDay;
  RunOptions options{.preemption = {true, true}, .defrag = {.enabled = true}};
  const Inputs inputs = two_teams(1);
  const auto past = [&](const Inputs& played) {
    const Scenario run(played, options);
    std::map<std::string, std::string> events;
    for (const auto& [job, life] : run.life) {
      for (const std::string& event : std::vector<std::string>(absl::StrSplit(life, ' '))) {
        if (std::stod(event.substr(event.find('@') + 1)) < kCut) events[job] += event;
      }
    }
    return events;
  };
  auto before = past(inputs);
  for (const std::optional<Time> duration : {std::optional<Time>(), {std::chrono::days(30)}}) {
    Inputs changed = inputs;
    for (TraceJob& job : changed.jobs.jobs) {
      const auto events = before.find(job.name);
      if (events == before.end() || events->second.find("finished") == std::string::npos) {
        job.duration = duration;
      }
    }
    EXPECT_EQ(past(changed), before);
  }
}

/// How the two teams' real jobs fared, summed over several workloads, as one is chaotic.
struct Fortunes {
  double gpu_time_of_a = 0;
  double wait_of_a = 0;
  double wait_of_b = 0;
};

using Cheat = void (*)(Workload&);

Fortunes fortunes(Cheat cheat) {
  Fortunes sum;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    const Inputs honest = two_teams(seed);
    Inputs played = honest;
    cheat(played.jobs);
    const Scenario run(played, packed());
    const std::vector<Share> volumes = gpu_volumes(honest.cluster, honest.jobs);
    const double end = in_seconds(honest.jobs.jobs.back().submit);
    for (const TraceJob& job : honest.jobs.jobs) {
      const double start = run.when.at(job.name);
      const bool is_a = job.name.starts_with('a');
      (is_a ? sum.wait_of_a : sum.wait_of_b) += start - in_seconds(job.submit);
      const double ran = std::clamp(end - start, 0.0, in_seconds(job.duration.value_or(Time{})));
      if (is_a) sum.gpu_time_of_a += ran * in_gpus(volumes[job.demand]);
    }
  }
  return sum;
}

void expect_no_gain(Cheat cheat) {
  const Fortunes honest = fortunes([](Workload&) {});
  const Fortunes cheating = fortunes(cheat);
  EXPECT_LT(cheating.gpu_time_of_a / honest.gpu_time_of_a, 1.03);
  EXPECT_GT(cheating.wait_of_a / honest.wait_of_a, 0.9);
  EXPECT_LT(cheating.wait_of_b / honest.wait_of_b, 1.15);
}

void understate_limits(Workload& workload) {
  for (TraceJob& job : workload.jobs) {
    if (job.name.starts_with('a')) job.time_limit = std::chrono::minutes(5);
  }
}

/// Each real job comes with five of its size that end at once.
void flood(Workload& workload) {
  std::vector<TraceJob> jobs;
  for (const TraceJob& job : workload.jobs) {
    for (int i = 0; i < 5 && job.name.starts_with('a'); ++i) {
      TraceJob& tiny = jobs.emplace_back(job);
      tiny.name = fmt::format("tiny{}", jobs.size());
      tiny.duration = std::chrono::seconds(1);
    }
    jobs.push_back(job);
  }
  workload.jobs = std::move(jobs);
}

TEST(Cheating, FalseTimeLimitsGainNothing) { expect_no_gain(understate_limits); }

TEST(Cheating, AQueueThatOverrunsItsLimitsCannotBackfillByThem) {
  const Scenario run =
      play("1x8",
           {{.name = "past", .count = 4, .duration = "20h", .limit = "5m"},
            {.name = "first",
             .from = kDay,
             .duration = "5h",
             .gpus = 4,
             .limit = "5h",
             .queue = "honest"},
            big_job(kDay + 1),
            {.name = "liar", .from = kDay + 2, .duration = "20h", .limit = "5m"}},
           "queues: [{name: owed, guarantee: 8}, {name: honest}, {name: default}]");
  EXPECT_EQ(run.when.at("big"), kDay + 5 * kHour);
}

TEST(Cheating, FloodsOfTinyJobsGainNothing) { expect_no_gain(flood); }

TEST(Cheating, NorDoBothTogether) {
  expect_no_gain([](Workload& workload) {
    understate_limits(workload);
    flood(workload);
  });
}

TEST(Philly, WaitsAreShorterThanUnderBinPacking) {
  const auto trace = shared_data("philly/philly.csv");
  if (!trace) GTEST_SKIP() << "the Philly trace is not here";
  // Results are chaotic in the cluster's size, so these are geometric means.
  double mean = 1;
  double worst = 1;
  for (const char* cluster : {"76x8", "80x8", "84x8"}) {
    const Inputs inputs = read_inputs({cluster, *trace});
    const Outcome berth = simulate(inputs.cluster, inputs.jobs, {});
    const Outcome binpack = simulate(inputs.cluster, inputs.jobs, packed("skip"));
    EXPECT_EQ(berth.dropped, 0);
    mean *= std::cbrt(berth.wait_mean.value_or(HUGE_VAL) / binpack.wait_mean.value_or(0));
    worst *= std::cbrt(berth.wait_max.value_or(HUGE_VAL) / binpack.wait_max.value_or(0));
  }
  EXPECT_LT(mean, 0.8);
  EXPECT_LT(worst, 0.4);
}

}  // namespace
}  // namespace berth
