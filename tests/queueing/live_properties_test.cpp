// The scheduler under a driver like the one for Kubernetes, held to a plain model.

#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/model/named.hpp"
#include "berth/placement/node_placer.hpp"
#include "queueing/random_rules.hpp"
#include "support/random_network.hpp"
#include "support/random_terms.hpp"

namespace berth {
namespace {

/// It may have no nodes. Some have nothing, and the rest differ a little. The one named resource
/// counts pods.
Cluster untidy_cluster(RandomWorld& world) {
  Cluster cluster = world.cluster();
  if (world.below(3) > 0) add_network(world, cluster);
  add_topology_keys(world, cluster);
  for (Node& node : cluster.nodes) {
    Resources& has = node.capacity;
    has.named = {Count{world.pick({4, 110})}};
    if (!has.memory.is_unlimited()) has.memory += Bytes{world.pick({-4096, 0, 4096})};
    if (world.below(8) > 0) continue;
    node = {.name = node.name, .capacity = {.named = {Count{}}}, .labels = node.labels};
  }
  if (world.below(20) == 0) cluster.nodes.clear();
  return cluster;
}

/// Confirms each start at once, and uses each id again as soon as it is free.
class PodDriver {
 public:
  explicit PodDriver(std::uint64_t seed)
      : world_(seed),
        cluster_(untidy_cluster(world_)),
        only_skips_(world_.below(3) == 0),
        options_(random_options()),
        placer_(cluster_, {find_policy(world_.pick({"berth", "berth", "binpack"}))}),
        scheduler_(placer_, options_) {
    scheduler_.advance(now_);
  }

  void act() {
    const int action = world_.below(20);
    if (action < 4) {
      submit();
    } else if (action < 6) {
      observe();
    } else if (action < 7) {
      scheduler_.advance(now_ += std::chrono::seconds(world_.pick({1, 100, 700, 5000})));
    } else if (action < 15 && !jobs_.empty()) {
      disturb(std::next(jobs_.begin(), world_.below(jobs_.size()))->first);
    } else {
      settle();
    }
  }

  void wind_down() {
    while (!jobs_.empty()) end(std::next(jobs_.begin(), world_.below(jobs_.size()))->first);
    settle();
    RC_ASSERT(!scheduler_.alarm());
    for (std::uint32_t i = 0; i < cluster_.nodes.size(); ++i) {
      const NodeState& state = placer_.ledger().index().cohort_of(NodeId{i}).state;
      RC_ASSERT(!state.fenced && state.tenants == 0);
      RC_ASSERT(state.free == cluster_.nodes[i].capacity);
    }
    // No queue is still charged: a cap refuses only what it would refuse alone.
    for (const QueueId queue : options_.queues.ids()) {
      for (Share gpus; gpus <= cluster_.gpu_capacity(); gpus += kWholeGpu) {
        const std::optional<Blocker> blocker = scheduler_.admission_blocker(queue, {gpus});
        RC_ASSERT(blocker.value_or(Blocker{true}).never);
      }
    }
  }

 private:
  struct Entry {
    Submission submission;
    Demand demand;
    /// One of waiting, running, leaving and foreign.
    Stage stage = Stage::kWaiting;
    bool is_replacement = false;
    Placement seats{};
    std::vector<PlainWorker> workers{};
    bool is_adopted = false;
  };

  Scheduler::Options random_options() {
    Scheduler::Options options = random_rules(world_, cluster_);
    if (only_skips_) options = {find_named(orders(), "skip"), {{"all"}}, options.preemption};
    options.defrag = {};
    options.setbacks = {};
    return options;
  }

  Demand random_pods() {
    Demand demand = random_demand(world_);
    const bool has_terms = !cluster_.nodes.empty() && world_.below(3) == 0;
    for (Role& role : demand.roles) {
      role.elastic = 0;
      role.request.resources.named = {Count{1}};
      if (world_.below(4) == 0) role.request.resources.memory = 32 * kGibibyte;
      if (has_terms) add_terms(world_, cluster_, role.request, 1);
    }
    return demand;
  }

  Submission random_submission(DemandId demand) {
    return {.demand = demand,
            .priority = world_.pick({0, 0, 5, 9}),
            .queue = random_leaf(world_, options_.queues),
            .since = now_ - std::chrono::seconds(world_.pick({0, 0, 9000})),
            .preempts = world_.below(4) > 0};
  }

  JobId free_id() const {
    JobId id{};
    while (jobs_.contains(id)) id = static_cast<JobId>(index_of(id) + 1);
    return id;
  }

  void submit() {
    Demand demand = random_pods();
    if (!cluster_.tiers.empty() && world_.below(3) == 0) add_closeness(world_, cluster_, demand);
    const Submission submission = random_submission(placer_.enrol(demand));
    note(scheduler_.submit(free_id(), submission), {submission, demand});
  }

  void note(bool is_queued, const Entry& job) {
    RC_ASSERT(!scheduler_.blocker(free_id()).reason.empty() || is_queued);
    if (is_queued) jobs_.emplace(free_id(), job);
  }

  /// Anywhere, whether or not it fits.
  void observe() {
    if (cluster_.nodes.empty()) return;
    const auto node = static_cast<NodeId>(world_.below(cluster_.nodes.size()));
    Demand demand = Demand::of(1, random_pods().roles.front().request);
    Request& request = demand.roles.front().request;
    if (request.gpus > cluster_[node].gpus) request = {.resources = request.resources};
    Seat seat{node};
    for (int gpu = 0; gpu < request.gpus; ++gpu) seat.gpus.push_back(gpu);

    const JobId id = free_id();
    const Submission submission = random_submission(placer_.enrol(demand));
    const bool is_ours = world_.below(3) == 0;
    placer_.observe(id, submission.demand, {seat});
    is_ours ? scheduler_.adopt(id, submission, now_) : scheduler_.host(id, submission.demand);
    jobs_.emplace(
        id, Entry{submission, demand, is_ours ? Stage::kRunning : Stage::kForeign, false,
                  placer_.placement(id), plain_workers(demand, placer_.placement(id)), is_ours});
  }

  void disturb(JobId id) {
    Entry& job = jobs_.at(id);
    const bool is_seated = job.stage == Stage::kRunning || job.stage == Stage::kLeaving;
    const int action = world_.below(8);
    if (action < 2) {
      end(id);
    } else if (action < 3 && job.stage != Stage::kForeign) {
      scheduler_.set_preemptible(id, job.submission.preemptible = world_.below(3) > 0);
    } else if (action < 5 && is_seated && job.seats.size() > 1) {
      const int rank = world_.below(job.seats.size());
      scheduler_.lose_worker(id, rank);
      job.seats.erase(job.seats.begin() + rank);
      job.workers.erase(job.workers.begin() + rank);
    } else if (action < 7 && is_seated && !job.submission.gang) {
      join(id);
    } else if (job.stage == Stage::kLeaving) {
      answer(id);
    }
  }

  void join(JobId gang) {
    Entry job{jobs_.at(gang).submission, random_pods(), Stage::kWaiting, world_.below(2) == 0};
    job.submission.demand = placer_.enrol_joining(job.demand, gang);
    job.submission.gang = gang;
    note(job.is_replacement ? scheduler_.submit_replacement(free_id(), job.submission.demand, gang)
                            : scheduler_.submit(free_id(), job.submission),
         job);
  }

  void answer(JobId id) {
    Entry& job = jobs_.at(id);
    if (world_.below(3) == 0) {
      scheduler_.reject(id);
      job.stage = Stage::kRunning;
      return;
    }
    scheduler_.stopped(id);
    job = {.submission = job.submission, .demand = job.demand, .is_adopted = job.is_adopted};
    std::erase_if(jobs_, [id](const auto& other) {
      return other.second.is_replacement && other.second.submission.gang == id;
    });
  }

  /// With its members and replacements, before them or after.
  void end(JobId id) {
    std::vector<JobId> party{id};
    for (const auto& [other, job] : jobs_) {
      if (job.submission.gang == id) party.push_back(other);
    }
    std::swap(party.front(), party[world_.below(party.size())]);
    for (const JobId one : party) {
      scheduler_.end(one, world_.pick({Ending::kFinished, Ending::kWithdrawn}));
      jobs_.erase(one);
    }
  }

  void settle() {
    for (bool goes_on = true; goes_on;) {
      const std::span<const Decision> decisions = scheduler_.decide();
      goes_on = !decisions.empty();
      for (const auto [kind, id] : decisions)
        kind == Decision::Kind::kStart ? start(id) : evict(id);
    }
    RC_ASSERT(scheduler_.alarm().value_or(Time::max()) > now_);
    for (const auto& [id, job] : jobs_) {
      RC_ASSERT(placer_.placement(id) == job.seats);
      if (job.stage != Stage::kWaiting) continue;
      RC_ASSERT(job.is_adopted || !scheduler_.blocker(id).never);
      const bool is_lone = job.demand.roles.size() == 1 && job.demand.roles[0].workers == 1;
      if (only_skips_ && is_lone && !job.submission.gang && placer_.promised(id).empty()) {
        RC_ASSERT(!placer_.fits(job.submission.demand, {}));
      }
    }
  }

  /// As a worker sees it, whom only the resources that it asks for can stop.
  PlainNode plain_node(NodeId id) const {
    PlainNode node(cluster_[id]);
    for (const auto& [other, job] : jobs_) {
      for (const Seat& seat : job.seats) {
        if (seat.node == id) node.add(seat, -1);
      }
    }
    node.left.cpu = std::max(node.left.cpu, {});
    node.left.memory = std::max(node.left.memory, {});
    return node;
  }

  void start(JobId id) {
    Entry& job = jobs_.at(id);
    RC_ASSERT(job.stage == Stage::kWaiting);
    PlainRules others{&cluster_};
    for (const auto& [other, entry] : jobs_) others.add(entry.workers);
    job.workers = plain_workers(job.demand, placer_.placement(id));
    RC_ASSERT(others.admits_all(job.workers));
    for (const Seat& seat : placer_.placement(id)) {
      const PlainNode node = plain_node(seat.node);
      RC_ASSERT(node.fits(job.workers.at(job.seats.size()).request));
      for (const auto gpu : seat.gpus) RC_ASSERT(node.gpus.at(gpu) >= seat.share);
      job.seats.push_back(seat);
    }
    scheduler_.confirm(id);
    job.stage = Stage::kRunning;
    if (!job.is_replacement) return;
    Entry& gang = jobs_.at(job.submission.gang.value_or(id));
    gang.seats.insert(gang.seats.end(), job.seats.begin(), job.seats.end());
    gang.workers.insert(gang.workers.end(), job.workers.begin(), job.workers.end());
    jobs_.erase(id);
  }

  void evict(JobId id) {
    Entry& job = jobs_.at(id);
    RC_ASSERT(job.stage == Stage::kRunning && job.submission.preemptible);
    job.stage = Stage::kLeaving;
    const JobId claimant = scheduler_.claimant_of(id).value_or(id);
    RC_ASSERT(jobs_.at(claimant).submission.preempts);
    RC_ASSERT(!placer_.promised(claimant).empty());
  }

  RandomWorld world_;
  Cluster cluster_;
  /// No queue has a limit, and nothing is reserved, so whatever fits must start.
  bool only_skips_;
  Scheduler::Options options_;
  NodePlacer placer_;
  Scheduler scheduler_;
  std::map<JobId, Entry> jobs_;
  Time now_{};
};

RC_GTEST_PROP(LiveScheduler, OverfillsNothingMissesNoRoomAndLeavesNothingBehind,
              (std::uint64_t seed)) {
  PodDriver driver(seed);
  for (int step = 0; step < 300; ++step) driver.act();
  driver.wind_down();
}

}  // namespace
}  // namespace berth
