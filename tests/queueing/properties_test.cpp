// The scheduler under random queues, gangs and drivers, held to a plain model.

#include <stdexcept>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/model/named.hpp"
#include "berth/sim/simulation.hpp"
#include "queueing/plain_driver.hpp"

namespace berth {
namespace {

using std::chrono::seconds;
using State = PlainDriver::State;

const PolicyInfo& random_policy(RandomWorld& world) {
  return *find_policy(world.pick({"berth", "binpack", "spread"}));
}

Submission random_submission(RandomWorld& world, const Queues& queues) {
  Submission submission{.priority = world.pick({0, 0, 0, 5, 9, -1}),
                        .queue = random_leaf(world, queues),
                        .service = world.below(10) == 0,
                        .movable = world.below(8) > 0,
                        .preemptible = world.below(8) > 0};
  if (world.below(2) == 0) submission.time_limit = seconds(world.pick({60, 3600, 86400}));
  return submission;
}

enum class Wiring : std::uint8_t { kNone, kRandom };

Cluster random_cluster(RandomWorld& world, Wiring wiring) {
  Cluster cluster = world.cluster();
  if (wiring == Wiring::kRandom) add_network(world, cluster);
  return cluster;
}

std::vector<Demand> random_demands(RandomWorld& world, const Cluster& cluster) {
  std::vector<Demand> demands;
  while (demands.size() < 10) {
    Demand demand = random_demand(world);
    if (!cluster.tiers.empty() && world.below(2) == 0) add_closeness(world, cluster, demand);
    if (std::ranges::count(demands, demand) == 0) demands.push_back(std::move(demand));
  }
  return demands;
}

/// Answers come late or are refusals, and jobs end at any stage.
void misbehave(PlainDriver& driver, RandomWorld& world, std::span<const Demand> demands,
               int steps) {
  for (int step = 0; step < steps; ++step) {
    const int action = world.below(20);
    if (action < 5) {
      driver.submit(demands[world.below(demands.size())],
                    random_submission(world, driver.rules.queues));
    } else if (action < 8 && !driver.jobs.empty()) {
      driver.end(std::next(driver.jobs.begin(), world.below(driver.jobs.size()))->first);
    } else if (action < 12) {
      for (const auto& [id, job] : driver.jobs) {
        if (world.below(2) == 0) driver.answer(id, world.below(6) > 0);
      }
    } else if (action < 14) {
      driver.advance(seconds(world.pick({1, 100, 700, 5000})));
    } else if (action < 19) {
      driver.decide();
    } else {
      driver.settle();
    }
  }
}

void misbehave_and_wind_down(std::uint64_t seed, Wiring wiring) {
  RandomWorld world(seed);
  const Cluster cluster = random_cluster(world, wiring);
  PlainDriver driver(cluster, random_rules(world, cluster), random_policy(world));
  misbehave(driver, world, random_demands(world, cluster), 300);

  // If all jobs end, all start.
  for (driver.settle(); !driver.in_state(State::kRunning).empty(); driver.settle()) {
    const std::vector<JobId> running = driver.in_state(State::kRunning);
    driver.end(running[world.below(running.size())]);
    driver.advance(seconds(world.pick({0, 1000})));
  }
  for (const JobId id : driver.in_state(State::kWaiting)) {
    RC_ASSERT(driver.is_orphan(id));
    driver.end(id);
  }
  driver.settle();

  RC_ASSERT(!driver.scheduler.alarm());
  const Ledger& ledger = driver.placer.ledger();
  for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
    const NodeState& state = ledger.index().cohort_of(static_cast<NodeId>(i)).state;
    RC_ASSERT(!state.fenced);
    RC_ASSERT(state.tenants == 0);
    RC_ASSERT(state.whole == cluster.nodes[i].gpus);
    RC_ASSERT(state.free == cluster.nodes[i].capacity);
  }
}

RC_GTEST_PROP(Scheduler, KeepsItsPromisesToAnyDriverAndLeavesNothingBehind, (std::uint64_t seed)) {
  misbehave_and_wind_down(seed, Wiring::kNone);
  misbehave_and_wind_down(seed, Wiring::kRandom);
}

RC_GTEST_PROP(Scheduler, BreaksNoRuleAndMissesNoChance, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Cluster cluster = random_cluster(world, world.pick({Wiring::kNone, Wiring::kRandom}));
  add_topology_keys(world, cluster);
  const bool only_skips = world.below(4) == 0;
  PlainDriver driver(cluster,
                     only_skips ? Scheduler::Options{.order = find_named(orders(), "skip"),
                                                     .setbacks = {.first_rest = {}}}
                                : random_rules(world, cluster),
                     random_policy(world));
  std::vector<Demand> demands = random_demands(world, cluster);
  for (Demand& demand : demands) {
    for (Role& role : demand.roles) add_terms(world, cluster, role.request, world.pick({0, 1, 2}));
  }
  for (int round = 0; round < 10; ++round) {
    misbehave(driver, world, demands, 30);
    driver.settle();
    for (const JobId id : driver.in_state(State::kWaiting)) {
      const auto& [submission, demand, state, started, seats] = driver.jobs.at(id);
      const bool is_lone = demand.roles.size() == 1 && demand.roles[0].workers == 1;
      if (!only_skips || !is_lone || submission.gang || driver.is_orphan(id)) continue;
      RC_ASSERT(!driver.placer.fits(submission.demand, {}));
    }
  }
}

/// In this world, a job of unlike workers fails to fit the nodes that were drained for it.
RC_GTEST_PROP(Scheduler, HoldsNothingOnAnIdleCluster, ()) {
  misbehave_and_wind_down(198'726'152'985, Wiring::kNone);
}

/// One job's arrival in a busy cluster where nothing else waits, so that all victims are its own.
class Eviction {
 public:
  Eviction(PlainDriver& driver, JobId claimant)
      : driver_(driver), queues_(driver.rules.queues), claimant_(driver.jobs.at(claimant)) {
    driver.decide();
    victims = driver.in_state(State::kStopping);
  }

  /// Whether the claimant could start if only these left. Its workers must be alike.
  bool suffices(const std::vector<JobId>& leavers) const {
    std::vector<PlainNode> nodes = driver_.nodes;
    IdVector<QueueId, Quota> used = driver_.use();
    used[claimant_.submission.queue] = used[claimant_.submission.queue] + size(claimant_);
    for (const JobId id : leavers) {
      const PlainDriver::Entry& job = driver_.jobs.at(id);
      for (const Seat& seat : job.seats) nodes[index_of(seat.node)].add(seat, +1);
      used[job.submission.queue] = used[job.submission.queue] - size(job);
    }
    const auto& [roles, closeness] = claimant_.demand;
    return limits_hold(queues_, used, driver_.cluster.gpu_capacity()) &&
           has_room_within(driver_.cluster, nodes, roles.front(), closeness.require);
  }

  /// The lone jobs of its own queue that it could evict now.
  std::vector<JobId> inferiors() const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : driver_.jobs) {
      const bool is_lone =
          !job.submission.gang &&
          std::ranges::all_of(job.demand.roles, [](const Role& role) { return role.elastic == 0; });
      if (is_lone && job.state != State::kWaiting && job.submission.preemptible &&
          job.submission.queue == claimant_.submission.queue && has_right_to(id) &&
          driver_.now - job.started >= driver_.rules.preemption.min_run_time) {
        ids.push_back(id);
      }
    }
    return ids;
  }

  bool has_right_to(JobId id) const {
    const Submission& victim = driver_.jobs.at(id).submission;
    const Preemption& rules = driver_.rules.preemption;
    if (victim.queue == claimant_.submission.queue) {
      return rules.by_priority && victim.priority < claimant_.submission.priority;
    }
    const std::vector<QueueId> our_line = line_of(queues_, claimant_.submission.queue);
    const std::vector<QueueId> their_line = line_of(queues_, victim.queue);
    const auto [ours, theirs] = std::ranges::mismatch(our_line, their_line);
    const auto borrows = [&](QueueId queue) {
      const Share guarantee = queues_[queue].guarantee.gpus;
      return queues_[queue].reclaimable && (guarantee == Share{} || gpus_under(queue) > guarantee);
    };
    const bool is_owed = gpus_under(*ours) + size(claimant_).gpus <= queues_[*ours].guarantee.gpus;
    const bool is_spare = victim.gang && queues_[*ours].priority >= queues_[*theirs].priority;
    return std::all_of(theirs, their_line.end(), borrows) &&
           ((rules.to_reclaim && (is_owed || is_spare)) ||
            (rules.by_priority && queues_[*ours].priority > queues_[*theirs].priority));
  }

  std::vector<JobId> victims;

 private:
  Quota size(const PlainDriver::Entry& job) const {
    return driver_.placer.size(job.submission.demand);
  }

  Share gpus_under(QueueId queue) const {
    Share sum;
    const IdVector<QueueId, Quota> used = driver_.use();
    for (const QueueId leaf : queues_.ids()) {
      if (std::ranges::count(line_of(queues_, leaf), queue) > 0) sum += used[leaf].gpus;
    }
    return sum;
  }

  const PlainDriver& driver_;
  const Queues& queues_;
  const PlainDriver::Entry& claimant_;
};

RC_GTEST_PROP(Preemption, TakesOnlyWhatItNeedsAndHasARightTo, (std::uint64_t seed)) {
  RandomWorld world(seed);
  const Cluster cluster = random_cluster(world, world.pick({Wiring::kNone, Wiring::kRandom}));
  Scheduler::Options rules = random_rules(world, cluster);
  rules.defrag = {};
  rules.preemption.to_reclaim |= !rules.preemption.by_priority;
  PlainDriver driver(cluster, rules, random_policy(world));
  const std::vector<Demand> demands = random_demands(world, cluster);

  for (int round = 0; round < 60; ++round) {
    for (const JobId id : driver.in_state(State::kWaiting)) driver.end(id);
    driver.advance(seconds(400));
    const Demand& demand = demands[world.below(demands.size())];
    const auto claimant = driver.submit(demand, random_submission(world, rules.queues));
    if (!claimant) continue;

    const Eviction eviction(driver, *claimant);
    const bool must_start = demand.roles.size() == 1 && eviction.suffices(eviction.inferiors());
    for (const JobId victim : eviction.victims) {
      RC_ASSERT(eviction.has_right_to(victim));
      const std::optional<JobId> gang = driver.jobs.at(victim).submission.gang;
      if (demand.roles.size() > 1 || (gang && std::ranges::count(eviction.victims, *gang) > 0))
        continue;
      std::vector<JobId> others = eviction.victims;
      std::erase(others, victim);
      RC_ASSERT(!eviction.suffices(others));
    }
    if (!eviction.victims.empty() && demand.roles.size() == 1) {
      RC_ASSERT(eviction.suffices(eviction.victims));
    }
    driver.settle();
    // A search like one that has just failed may be put off.
    if (const std::optional<Time> alarm = driver.scheduler.alarm(); alarm && must_start) {
      driver.advance(*alarm - driver.now);
      driver.settle();
    }
    if (must_start) RC_ASSERT(driver.jobs.at(*claimant).started > Time{});
  }
}

RC_GTEST_PROP(Clearing, IsFoundWheneverThereIsOne, (std::uint64_t seed)) {
  RandomWorld world(seed);
  const Cluster cluster = world.cluster();
  PlainDriver driver(cluster, {find_named(orders(), "skip")}, random_policy(world));
  for (int i = 0; i < 40; ++i) driver.submit(random_demand(world), {});
  driver.settle();

  for (int round = 0; round < 20; ++round) {
    std::map<JobId, double> prices;
    for (const JobId id : driver.in_state(State::kRunning)) {
      if (world.below(4) > 0) prices[id] = world.pick({1, 2, 50});
    }
    const Role role = random_demand(world).roles.front();
    const DemandId demand = driver.placer.enrol({{role}});
    const auto has_room_without = [&](const auto& leavers) {
      std::vector<PlainNode> nodes = driver.nodes;
      for (const JobId id : leavers) {
        RC_ASSERT(prices.contains(id));
        for (const Seat& seat : driver.jobs.at(id).seats) nodes[index_of(seat.node)].add(seat, +1);
      }
      return has_room_within(cluster, nodes, role, std::nullopt);
    };
    const Share allocated = driver.placer.ledger().allocated_gpu();
    const std::optional<Clearing> clearing = driver.placer.find_clearing(demand, {}, [&](JobId id) {
      return prices.contains(id) ? std::optional(prices[id]) : std::nullopt;
    });
    RC_ASSERT(clearing.has_value() == has_room_without(prices | std::views::keys));
    if (clearing) RC_ASSERT(has_room_without(clearing->leavers));
    RC_ASSERT(driver.placer.ledger().allocated_gpu() == allocated);
  }
}

/// Breaks off a run in which jobs take each other's places without end.
class Watchdog final : public Observer {
 public:
  void on_start(Time /*time*/, const TraceJob& /*job*/, const Placement& /*placement*/,
                const Cluster& /*cluster*/) override {
    count();
  }
  void on_resize(Time /*time*/, const TraceJob& /*job*/, bool /*grows*/,
                 const Placement& /*workers*/, const Cluster& /*cluster*/) override {
    count();
  }
  void on_stop(Time /*time*/, const TraceJob& /*job*/, StopReason /*reason*/) override {}
  void on_drop(Time /*time*/, const TraceJob& /*job*/, std::string_view /*reason*/) override {}

 private:
  void count() {
    if (++events_ > 5000) throw std::runtime_error("the run does not end");
  }

  int events_ = 0;
};

void simulate_at_random(std::uint64_t seed, Wiring wiring) {
  RandomWorld world(seed);
  const Cluster cluster = random_cluster(world, wiring);
  const Scheduler::Options rules = random_rules(world, cluster);
  Workload workload{.demands = random_demands(world, cluster), .queues = rules.queues};
  const bool all_end = world.below(2) == 0;
  for (Time now{}; workload.jobs.size() < 80; now += seconds(world.pick({0, 0, 30, 900}))) {
    const Submission job = random_submission(world, rules.queues);
    const std::optional<Time> duration = seconds(world.pick({0, 50, 1000, 4000, 90000}));
    workload.jobs.push_back({std::to_string(workload.jobs.size()),
                             static_cast<std::uint32_t>(world.below(workload.demands.size())),
                             job.priority, now,
                             all_end || world.below(2) == 0 ? duration : std::nullopt,
                             job.time_limit, job.queue, job.movable, job.preemptible, job.service});
  }
  Watchdog watchdog;
  const Outcome outcome = simulate(cluster, workload,
                                   {.policy = &random_policy(world),
                                    .order = rules.order,
                                    .preemption = rules.preemption,
                                    .defrag = rules.defrag,
                                    .observer = &watchdog});
  if (!all_end) return;
  RC_ASSERT(outcome.started + outcome.never_fit == 80);
  RC_ASSERT(outcome.dropped == outcome.never_fit);
}

RC_GTEST_PROP(Simulations, EndAndStartEveryJobThatCanFitIfAllJobsEnd, (std::uint64_t seed)) {
  simulate_at_random(seed, Wiring::kNone);
  simulate_at_random(seed, Wiring::kRandom);
}

/// In this world, quota was held for a job that could then not be reached.
RC_GTEST_PROP(Simulations, LeaveNoJobBehindAHoldOnQuota, ()) {
  simulate_at_random(17'788'716'206, Wiring::kNone);
}

}  // namespace
}  // namespace berth
