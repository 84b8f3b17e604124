// berth's order under lasting overload, with run times that differ and that nothing foretells. Jobs
// of one length would hide these faults, since they all end together.

#include <random>

#include <gmock/gmock.h>

#include "support/scenario.hpp"

namespace berth {
namespace {

constexpr double kSecondsAnHour = 3600;

/// Jobs of about an hour.
struct Team {
  std::string queue;
  int gpus = 1;
  int jobs = 1;
  double from_hour = 0;
  double hours_between = 0;
  int priority = 0;
  /// Otherwise run times are even, from half an hour to an hour and a half.
  bool is_memoryless = false;
};

class Contention {
 public:
  Contention(int nodes, const std::vector<Team>& teams, std::string_view queues = "",
             bool moves = false)
      : inputs_(parse_inputs(fmt::format("{}x8", nodes), jobs_of(teams), queues)),
        gpus_(8.0 * nodes),
        run_(inputs_, {.defrag = {.enabled = moves}}) {}

  double start_hour(const std::string& job) const { return run_.when.at(job) / kSecondsAnHour; }
  const Outcome& outcome() const { return run_.outcome; }

  /// The part of the cluster that a queue's jobs held.
  double share(std::string_view queue, double from_hour, double until_hour) const {
    double gpu_hours = 0;
    for (const TraceJob& job : inputs_.jobs.jobs) {
      if (!job.name.starts_with(queue)) continue;
      const double start = start_hour(job.name);
      const double end = start + in_seconds(job.duration.value_or(Time{})) / kSecondsAnHour;
      gpu_hours += in_gpus(gpu_volume(inputs_.jobs.demands[job.demand], {})) *
                   std::max(0.0, std::min(end, until_hour) - std::max(start, from_hour));
    }
    return gpu_hours / gpus_ / (until_hour - from_hour);
  }

 private:
  static std::string jobs_of(const std::vector<Team>& teams) {
    std::mt19937_64 random(1);
    std::string text = "name,submit,duration,gpus,queue,priority\n";
    for (const Team& team : teams) {
      for (int i = 0; i < team.jobs; ++i) {
        const double hours = team.is_memoryless
                                 ? std::exponential_distribution<>(1)(random)
                                 : std::uniform_real_distribution<>(0.5, 1.5)(random);
        text += fmt::format("{}-{}-{},{:.0f},{:.0f},{},{},{}\n", team.queue, team.gpus, i,
                            (team.from_hour + i * team.hours_between) * kSecondsAnHour,
                            1 + hours * kSecondsAnHour, team.gpus, team.queue, team.priority);
      }
    }
    return text;
  }

  Inputs inputs_;
  double gpus_;
  Scenario run_;
};

TEST(Overload, TeamsWithLargeJobsGetTheirShare) {
  for (const int gpus : {2, 4, 8, 16}) {
    const Contention run(4, {{"a", 1, 1600}, {"b", gpus, 1600 / gpus}});
    EXPECT_NEAR(run.share("b", 15, 50), 0.5, 0.06) << gpus;
  }
}

TEST(Overload, WeightsHoldOnSmallClustersWhoeverCameFirst) {
  for (const int nodes : {1, 2, 4}) {
    const Contention run(nodes, {{"a", 1, 400 * nodes}, {"b", 1, 400 * nodes, 1}},
                         "queues: [{name: a}, {name: b, weight: 3}]");
    EXPECT_NEAR(run.share("b", 10, 50), 0.75, 0.02) << nodes;
  }
}

TEST(Overload, ANewcomerDoesNotWaitOutAFlood) {
  for (const auto& [nodes, moves] : {std::pair(4, false), {4, true}, {16, false}}) {
    const Contention run(nodes, {{"a", 1, 500 * nodes}, {"b", 8, 30 * nodes, 10}}, "", moves);
    EXPECT_LT(run.start_hour("b-8-0"), 10 + 8) << nodes;
    EXPECT_GT(run.share("b", 30, 50), 0.4) << nodes;
  }
}

TEST(Overload, BackfillCannotPutOffADrainForEver) {
  for (const double load : {0.8, 1.5}) {
    for (const auto& [priority, hours] : {std::pair(0, 60), {9, 20}}) {
      const double gap = 1 / (32 * load);
      const Contention run(4, {{.queue = "a",
                                .jobs = static_cast<int>(200 / gap),
                                .hours_between = gap,
                                .is_memoryless = true},
                               {.queue = "a", .gpus = 32, .from_hour = 10, .priority = priority}});
      EXPECT_LT(run.start_hour("a-32-0"), 10 + hours) << load << " " << priority;
    }
  }
}

TEST(Overload, TheClusterIsNotDrainedAgainAndAgainForOneJob) {
  for (const char* queue : {"a", "b"}) {
    for (const auto& [large_jobs, least] : {std::pair(2, 85), {20, 55}}) {
      const Contention run(4, {{"a", 1, 1600}, {queue, 32, large_jobs}});
      EXPECT_GT(run.outcome().allocated_percent, least) << queue << " " << large_jobs;
    }
  }
}

}  // namespace
}  // namespace berth
