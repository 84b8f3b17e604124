#pragma once

// A small cluster with its placer and scheduler, for tests that play a live driver's part.

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "berth/model/named.hpp"
#include "berth/placement/node_placer.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth {

inline constexpr JobId kA{0};
inline constexpr JobId kB{1};
inline constexpr JobId kC{2};
inline constexpr Preemption kAtOnce{.by_priority = true, .min_run_time = {}};

/// A node for each letter, which names its zone. Zones are the one tier.
inline Cluster zoned(std::string_view zones, int gpus) {
  Cluster cluster{.tiers = {{"zone"}}};
  for (const char zone : zones) {
    const std::string name = "n" + std::to_string(cluster.nodes.size());
    cluster.nodes.push_back(
        {.name = name, .gpus = gpus, .labels = {{"host", name}, {"zone", std::string(1, zone)}}});
  }
  return cluster;
}

inline Request whole(int gpus) { return {gpus, kWholeGpu}; }
inline Decision starts(JobId job) { return {Decision::Kind::kStart, job}; }
inline Decision evicts(JobId job) { return {Decision::Kind::kEvict, job}; }

struct Live {
  explicit Live(Cluster its_cluster, const Scheduler::Options& options = {})
      : cluster(std::move(its_cluster)), placer(cluster, {}), scheduler(placer, options) {
    scheduler.advance(Time{});
  }

  DemandId of(const Request& request, int workers = 1) {
    return placer.enrol(Demand::of(workers, request));
  }
  void submit(JobId job, const Submission& submission) {
    ASSERT_TRUE(scheduler.submit(job, submission));
  }
  std::vector<Decision> decide() {
    const std::span<const Decision> decisions = scheduler.decide();
    return {decisions.begin(), decisions.end()};
  }
  void run(JobId job, const Submission& submission) {
    submit(job, submission);
    ASSERT_THAT(decide(), testing::ElementsAre(starts(job)));
    scheduler.confirm(job);
  }
  std::vector<int> nodes(JobId job) const {
    std::vector<int> nodes;
    for (const Seat& seat : placer.placement(job)) nodes.push_back(static_cast<int>(seat.node));
    return nodes;
  }

  Cluster cluster;
  NodePlacer placer;
  Scheduler scheduler;
};

}  // namespace berth
