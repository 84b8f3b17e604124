// The few moves that would help, as the scheduler's own defragmenter finds them.

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_map.h>

#include "berth/inspect/replica.hpp"
#include "berth/queueing/defrag.hpp"

namespace berth {
namespace {

/// As many as anyone would carry out by hand.
constexpr std::size_t kMostPlans = 10;
constexpr std::size_t kMostNodesToEmpty = 3;
/// A search that fails has asked every node, three times over.
constexpr int kMostFailedSearches = 8;

class MovePlanner {
 public:
  explicit MovePlanner(Replica& replica)
      : placer_(replica.placer),
        books_{placer_, {Queues{Queue{"default"}}, placer_.capacity()}},
        // No budget, as someone will judge each move.
        defragmenter_(books_, {.enabled = true, .hourly_budget = kMostPlans}) {
    const std::vector<Snapshot::Job>& jobs = replica.snapshot.jobs;
    books_.jobs.resize(jobs.size() + kMostNodesToEmpty);
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      const Snapshot::Job& job = jobs[index];
      if (job.workers.empty() || !(job.movable || job.comes_back || job.is_portable)) continue;
      const auto id = static_cast<JobId>(index);
      books_.jobs[id].demand = replica.demand_of(index);
      books_.jobs[id].stage = Stage::kRunning;
      const std::size_t unless_agreed = job.comes_back ? 1 : 2;
      by_trouble_.at(job.movable ? 0 : unless_agreed).push_back(id);
    }
  }

  /// Moves those that have agreed if that will do, and else also those that would come back by
  /// themselves, and else any. `job` then holds the room.
  std::optional<Findings::Plan> plan(JobId job, DemandId demand) {
    if (!placer_.is_within_free(demand, {})) return std::nullopt;
    for (const std::vector<JobId>& jobs : by_trouble_) allow(jobs, false);
    for (const std::vector<JobId>& jobs : by_trouble_) {
      if (jobs.empty()) continue;
      allow(jobs, true);
      if (const auto movers = defragmenter_.plan(job, demand, {})) return carry_out(job, *movers);
    }
    ++failures_;
    return std::nullopt;
  }

  bool is_spent() const { return failures_ >= kMostFailedSearches; }
  std::string why_not(DemandId demand) const {
    const std::string_view verdict = defragmenter_.verdict(demand);
    return std::string(verdict.empty() ? "no running job can be moved" : verdict);
  }

 private:
  void allow(std::span<const JobId> jobs, bool movable) {
    for (const JobId id : jobs) books_.jobs[id].movable = movable;
  }

  static std::vector<NodeId> nodes_under(const Placement& seats) {
    std::vector<NodeId> nodes(seats.size());
    std::ranges::transform(seats, nodes.begin(), &Seat::node);
    return nodes;
  }

  Findings::Plan carry_out(JobId job, std::span<const JobId> movers) {
    Findings::Plan plan{.site = nodes_under(placer_.promised(job))};
    for (const JobId id : movers) {
      Share gpus;
      for (const Seat& seat : placer_.placement(id)) gpus += seat.gpu_volume();
      plan.moves.push_back({index_of(id), gpus, nodes_under(placer_.placement(id)),
                            nodes_under(placer_.promised(id))});
      placer_.release(id);
      books_.jobs[id].moved = books_.now;
    }
    for (const JobId id : movers) placer_.redeem(id);
    placer_.redeem(job);
    return plan;
  }

  NodePlacer& placer_;
  Books books_;
  Defragmenter defragmenter_;
  std::array<std::vector<JobId>, 3> by_trouble_;
  int failures_ = 0;
};

bool lacks_gpu_room(const Findings::Wait& wait) {
  using enum Findings::Wait::State;
  return wait.gpus > Share{} && (wait.state == kNoRoom || wait.state == kOutrun);
}

void plan_for_waits(MovePlanner& planner, const Replica& replica, Findings& findings) {
  absl::flat_hash_map<DemandId, std::string> hopeless;
  for (std::size_t index = 0; index < findings.waits.size(); ++index) {
    Findings::Wait& wait = findings.waits[index];
    if (!wait.job || !lacks_gpu_room(wait)) continue;
    const std::size_t job = *wait.job;
    const DemandId demand = replica.demand_of(job);
    if (const auto known = hopeless.find(demand); known != hopeless.end()) {
      wait.why_no_moves = known->second;
    } else if (planner.is_spent() || findings.plans.size() == kMostPlans) {
      continue;
    } else if (auto plan = planner.plan(static_cast<JobId>(job), demand)) {
      plan->wait = index;
      findings.plans.push_back(*std::move(plan));
      findings.helped += wait.gpus;
    } else {
      wait.why_no_moves = hopeless[demand] = planner.why_not(demand);
    }
  }
}

void plan_for_empty_nodes(MovePlanner& planner, Replica& replica, Findings& findings) {
  NodePlacer& placer = replica.placer;
  const std::vector<DemandId> whole_node = placer.enrol_whole_nodes(1);
  if (whole_node.empty()) return;
  // Nothing is gained by filling one node to empty another.
  for (const NodeId id : findings.nodes.ids()) {
    const int gpus = replica.snapshot.cluster[id].gpus;
    if (gpus > 0 && placer.ledger().room(id).free_gpu() == gpus * kWholeGpu) {
      placer.fence({&id, 1}, true);
    }
  }
  std::vector<JobId> tokens;
  while (tokens.size() < kMostNodesToEmpty) {
    const auto token = static_cast<JobId>(replica.snapshot.jobs.size() + tokens.size());
    std::optional<Findings::Plan> plan = planner.plan(token, whole_node.front());
    if (!plan) break;
    tokens.push_back(token);
    findings.plans.push_back(*std::move(plan));
  }
  for (const JobId token : tokens) placer.retract(token);
}

}  // namespace

void plan_moves(Replica& replica, Findings& findings) {
  for (const Snapshot::Closed& closed : replica.snapshot.closed) {
    replica.placer.fence({&closed.node, 1}, true);
  }
  MovePlanner planner(replica);
  if (std::ranges::any_of(findings.waits, lacks_gpu_room)) {
    plan_for_waits(planner, replica, findings);
  } else {
    plan_for_empty_nodes(planner, replica, findings);
  }
}

}  // namespace berth
