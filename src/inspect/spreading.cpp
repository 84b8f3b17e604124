// Whether the GPU jobs lie on more nodes than they need, and whether a scheduler put them so. Jobs
// that end leave gaps too, and no setting helps against those.

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "berth/inspect/replica.hpp"

namespace berth {
namespace {

/// Packing is worth speaking of if it would free one in so many of the nodes, or GPUs, in use.
constexpr std::int64_t kWorthPacking = 10;
/// The further back a start is, the more of the jobs that its scheduler saw have ended. So only the
/// last tenth are judged, but at least so many.
constexpr std::size_t kFewestStartsJudged = 40;
/// A packer fills a node at a time, but may have a few open for jobs of different sizes.
constexpr std::size_t kRecentNodes = 3;
/// So that workers that ask for nearly the same share one ranking.
constexpr int kDigitsOfAsks = 8;

/// A running worker with GPUs, on an open node.
struct GpuWorker {
  std::size_t job = 0;
  const Request* request = nullptr;
  const Seat* seat = nullptr;

  /// It asked to be apart from others.
  bool keeps_apart() const {
    const Shared<Rules>& rules = request->rules;
    return rules &&
           !(rules->anti_affinity.empty() && rules->spreads.empty() && rules->ports.empty());
  }
  bool is_share() const { return seat->gpus.size() == 1 && seat->gpu_volume() < kWholeGpu; }
};

class PackingJudge {
 public:
  PackingJudge(const Replica& replica, const Findings& findings)
      : snapshot_(replica.snapshot), findings_(findings), loads_(findings.nodes.size()) {
    std::map<std::pair<std::string_view, int>, std::size_t> builds;
    for (const Node& node : snapshot_.cluster.nodes) {
      build_of_.add(builds.try_emplace({node.gpu_model, node.gpus}, builds.size()).first->second);
    }
    replica.for_each_worker([&](std::size_t job, const Request& request, const Seat* seat) {
      if (!seat || findings.nodes[seat->node].is_closed) return;
      if (!seat->gpus.empty()) {
        workers_.push_back({job, &request, seat});
        return;
      }
      loads_[seat->node].cpu += request.resources.cpu;
      loads_[seat->node].memory += request.resources.memory;
    });
  }

  Findings::Packing judge() {
    std::int64_t used_nodes = 0;
    std::int64_t shared_gpus = 0;
    std::int64_t whole_gpus = 0;
    for (const NodeId id : findings_.nodes.ids()) {
      const Findings::NodeUse& use = findings_.nodes[id];
      if (use.whole < snapshot_.cluster[id].gpus && !use.is_closed) ++used_nodes;
      shared_gpus += use.shared;
      whole_gpus += use.whole;
    }
    const auto [nodes, gpus] = gains_from_packing();
    Findings::Packing packing{findings_.all.free_nodes + nodes, whole_gpus + gpus,
                              nodes > 0 && kWorthPacking * nodes >= used_nodes,
                              gpus > 0 && kWorthPacking * gpus >= shared_gpus};
    if (snapshot_.schedulers.empty()) return packing;
    std::set<std::size_t> spreaders;
    if (packing.nodes_are_loose) spreaders = find_spreaders();
    for (const GpuWorker& worker : workers_) {
      if (packing.shares_are_loose && worker.is_share()) spreaders.insert(scheduler_of(worker));
    }
    packing.spreaders.assign(spreaders.begin(), spreaders.end());
    return packing;
  }

 private:
  std::size_t scheduler_of(const GpuWorker& worker) const {
    return snapshot_.jobs[worker.job].scheduler;
  }
  Labels label_of_build(NodeId node) const { return {{"build", std::to_string(build_of_[node])}}; }

  /// Each node less what the least loaded of its build gives to workers without GPUs: its daemons.
  Cluster bare_cluster() const {
    absl::flat_hash_map<std::size_t, Resources> daemons;
    for (const NodeId id : findings_.nodes.ids()) {
      if (findings_.nodes[id].is_closed) continue;
      Resources& least = daemons.try_emplace(build_of_[id], loads_[id]).first->second;
      least = {std::min(least.cpu, loads_[id].cpu), std::min(least.memory, loads_[id].memory)};
    }
    const auto less = [](auto has, auto taken) {
      return has.is_unlimited() ? has : has - std::min(has, taken);
    };
    Cluster bare;
    for (const NodeId id : findings_.nodes.ids()) {
      const Node& node = snapshot_.cluster[id];
      const Resources& taken = daemons[build_of_[id]];
      bare.nodes.push_back({.gpus = findings_.nodes[id].is_closed ? 0 : node.gpus,
                            .capacity = {less(node.capacity.cpu, taken.cpu),
                                         less(node.capacity.memory, taken.memory)},
                            .labels = label_of_build(id)});
    }
    return bare;
  }

  Request bare_request(const GpuWorker& worker) const {
    const Resources& asked = worker.request->resources;
    return {.gpus = static_cast<int>(worker.seat->gpus.size()),
            .share = worker.is_share() ? worker.seat->gpu_volume() : kWholeGpu,
            .resources = Resources{asked.cpu, asked.memory}.rounded_down(kDigitsOfAsks),
            .constraint = {.selector = label_of_build(worker.seat->node),
                           .nodes = worker.request->constraint.nodes}};
  }

  /// How many more nodes and GPUs would be wholly free, with the workers placed largest first.
  std::pair<std::int64_t, std::int64_t> gains_from_packing() {
    const Cluster bare = bare_cluster();
    NodePlacer placer(bare, {find_policy("binpack")});
    absl::flat_hash_map<Request, DemandId> demands;
    std::vector<std::tuple<bool, Share, DemandId, JobId>> line;
    for (const GpuWorker& worker : workers_) {
      const auto [known, is_new] = demands.try_emplace(bare_request(worker));
      if (is_new) known->second = placer.enrol(Demand::of(1, known->first));
      const bool moves = !worker.keeps_apart() && placer.can_fit(known->second);
      line.emplace_back(moves, Share{} - worker.seat->gpu_volume(), known->second,
                        static_cast<JobId>(line.size()));
    }
    std::ranges::sort(line);
    std::int64_t nodes = 0;
    std::int64_t gpus = 0;
    for (const auto& [moves, size, demand, id] : line) {
      const Seat& seat = *workers_[index_of(id)].seat;
      if (!moves) {
        placer.observe(id, demand, {{.node = seat.node, .gpus = seat.gpus}});
      } else if (!placer.try_place(id, demand)) {
        // It had room, so at the worst it needs a node of its own.
        --nodes;
        gpus -= std::ssize(seat.gpus);
      }
    }
    for (const NodeId id : findings_.nodes.ids()) {
      if (bare[id].gpus == 0) continue;
      const int then = placer.ledger().index().cohort_of(id).state.whole;
      const int now = findings_.nodes[id].whole;
      nodes += (then == bare[id].gpus ? 1 : 0) - (now == bare[id].gpus ? 1 : 0);
      gpus += then - now;
    }
    return {std::max<std::int64_t>(nodes, 0), std::max<std::int64_t>(gpus, 0)};
  }

  /// Of those that started at one moment, the nodes take turns.
  std::vector<const GpuWorker*> in_order_of_start() const {
    absl::flat_hash_map<std::pair<Time::rep, NodeId>, int> turns;
    std::vector<std::tuple<Time, int, const GpuWorker*>> starts;
    for (const GpuWorker& worker : workers_) {
      const Snapshot::Job& job = snapshot_.jobs[worker.job];
      const Time time = job.started.value_or(job.submitted);
      if (!worker.is_share()) {
        starts.emplace_back(time, turns[{time.count(), worker.seat->node}]++, &worker);
      }
    }
    std::ranges::sort(starts);
    std::vector<const GpuWorker*> order(starts.size());
    std::ranges::transform(starts, order.begin(), [](const auto& it) { return std::get<2>(it); });
    return order;
  }

  struct Choices {
    /// Made among nodes with room that were not all equally full.
    int made = 0;
    /// Those that fell on the fuller half of them, or on a node that was being filled.
    int packed = 0;

    /// `nodes` is how many of the build have each number of GPUs in use.
    void add(std::span<const int> nodes, int used, int asked, bool is_recent) {
      const auto with = [&](int least, int most) {
        return least <= most ? std::reduce(&nodes[least], &nodes[most] + 1) : 0;
      };
      const int emptier = with(0, used - 1);
      const int fuller = with(used + 1, static_cast<int>(nodes.size()) - 1 - asked);
      if (emptier + fuller > 0) ++made;
      if (emptier > 0 && (emptier >= fuller || is_recent)) ++packed;
    }
  };

  /// Goes through the starts again, among the workers that still run.
  std::set<std::size_t> find_spreaders() const {
    absl::flat_hash_map<std::size_t, std::vector<int>> fills;
    for (const NodeId id : findings_.nodes.ids()) {
      std::vector<int>& nodes = fills[build_of_[id]];
      nodes.resize(snapshot_.cluster[id].gpus + 1);
      if (!findings_.nodes[id].is_closed) ++nodes.front();
    }
    IdVector<NodeId, int> used(findings_.nodes.size());
    absl::flat_hash_map<std::size_t, std::deque<NodeId>> recent;
    std::map<std::size_t, Choices> choices;
    const std::vector<const GpuWorker*> order = in_order_of_start();
    const std::size_t judged = std::max(order.size() / 10, kFewestStartsJudged);
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      const GpuWorker& worker = *order[turn];
      const NodeId node = worker.seat->node;
      const auto asked = static_cast<int>(worker.seat->gpus.size());
      std::vector<int>& nodes = fills[build_of_[node]];
      std::deque<NodeId>& last = recent[build_of_[node]];
      if (turn + judged >= order.size() && !worker.keeps_apart()) {
        choices[scheduler_of(worker)].add(nodes, used[node], asked,
                                          std::ranges::count(last, node) > 0);
      }
      --nodes[used[node]];
      ++nodes[used[node] = std::min(used[node] + asked, snapshot_.cluster[node].gpus)];
      last.push_back(node);
      if (last.size() > kRecentNodes) last.pop_front();
    }
    return spreaders_among(choices);
  }

  static std::set<std::size_t> spreaders_among(const std::map<std::size_t, Choices>& choices) {
    std::int64_t all = 0;
    for (const auto& [scheduler, its] : choices) all += its.made;
    std::set<std::size_t> spreaders;
    for (const auto& [scheduler, its] : choices) {
      if (2 * its.packed < its.made && kWorthPacking * its.made >= all) {
        spreaders.insert(scheduler);
      }
    }
    return spreaders;
  }

  const Snapshot& snapshot_;
  const Findings& findings_;
  /// Nodes with as many GPUs of one model are of one build.
  IdVector<NodeId, std::size_t> build_of_;
  /// Of the workers without GPUs.
  IdVector<NodeId, Resources> loads_;
  std::vector<GpuWorker> workers_;
};

}  // namespace

Findings::Packing judge_packing(const Replica& replica, const Findings& findings) {
  return PackingJudge(replica, findings).judge();
}

}  // namespace berth
