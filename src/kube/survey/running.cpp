// The surveyor's pods that take room.

#include <algorithm>
#include <numeric>

#include "berth/kube/objects/volume_filter.hpp"
#include "berth/kube/survey/survey.hpp"
#include "berth/kube/survey/surveyor.hpp"
#include "berth/placement/devices/outfitting.hpp"

namespace berth::kube {

void Surveyor::add_running(const Unit& unit, const Muster& muster) {
  const bool has_rules_across_nodes = !terrain_.words().topology_keys.empty();
  Pods together;
  for (Tracked* const& tracked : unit.pods) {
    if (!tracked->takes_room()) continue;
    const std::optional<NodeId> node = terrain_.find(tracked->node());
    if (!node) ++strays_;
    if (!node || !(terrain_.is_in_pool(*node) || has_rules_across_nodes)) continue;
    const Meta& meta = tracked->pod.meta;
    if (!meta.problem.empty() && meta.problem != kDevicesUnread &&
        terrain_.cluster()[*node].gpus > 0) {
      puzzles_.push_back(&meta);
    }
    if (muster.is_loose() || tracked->is_leaving()) {
      add_seated(muster, {&tracked, 1});
    } else {
      together.push_back(tracked);
    }
  }
  if (!together.empty()) add_seated(muster, together);
}

bool Surveyor::is_protected(const Pod& pod) const {
  const auto [first, last] = spent_budgets_.equal_range(pod.meta.ns);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second->counts(pod); });
}

/// Null if it cannot go elsewhere, or nothing is to be gained by that.
Shape Surveyor::shape_elsewhere(const Tracked& tracked, NodeId node) {
  const Pod& pod = tracked.pod;
  if (tracked.is_leaving() || terrain_.cluster()[node].gpus == 0) return nullptr;
  Shape shape = nullptr;
  if (!pod.terms->controller.uid.empty()) {
    shape = translator_.moving(tracked);
  } else if (pod.device_claims.empty() && !pod.hold() && !translator_.outfitter().hold(tracked) &&
             !VolumeFilter(pod, translator_.mirror().storage).hold()) {
    shape = translator_.waiting(tracked);
  }
  if (!shape || !is_protected(pod)) return shape;
  ++protected_;
  return nullptr;
}

void Surveyor::add_seated(const Muster& muster, std::span<Tracked* const> pods) {
  const auto node_of = [&](const Tracked* it) {
    return terrain_.find(it->node()).value_or(NodeId{});
  };
  const Outfitter& outfitter = translator_.outfitter();
  std::vector<Formation::Member> members;
  bool is_portable = !muster.asks_nearness();
  for (Tracked* tracked : pods) {
    members.push_back(
        {tracked, is_portable ? shape_elsewhere(*tracked, node_of(tracked)) : nullptr});
    is_portable = members.back().shape != nullptr;
  }
  for (Formation::Member& member : members) {
    if (is_portable) break;
    const NodeId node = node_of(member.tracked);
    member.shape =
        translator_.seated(member.tracked->pod, node, outfitter.grants_of(*member.tracked, node));
  }
  Snapshot::Job& job = add_job(muster, pods,
                               pods.size() == 1 ? number_of(members.front().shape)
                                                : number_of(Formation::of(members).demand));
  job.is_portable = job.comes_back = job.movable = is_portable;

  for (const Formation::Member& member : members) {
    const Pod& pod = member.tracked->pod;
    const NodeId node = node_of(member.tracked);
    job.comes_back = job.comes_back && !pod.terms->controller.uid.empty();
    job.movable = job.movable && job.comes_back && pod.membership->movable;
    job.started = std::max(job.started, pod.scheduled ? pod.scheduled : member.tracked->bound_at);
    const Grants& grants =
        job.workers
            .emplace_back(Snapshot::Worker{node, {}, outfitter.grants_of(*member.tracked, node)})
            .grants;
    const bool has_named_gpus = std::ranges::any_of(grants, [&](const Grant& grant) {
      return terrain_.cluster().devices[grant.device].gpu.has_value();
    });
    const auto asked = static_cast<int>(std::min<std::int64_t>(
        pod.request->of(settings_.gpu_resource), terrain_.cluster()[node].gpus));
    if (!has_named_gpus && asked == 0) continue;
    if (!has_named_gpus)
      unnumbered_.push_back({snapshot_.jobs.size() - 1, job.workers.size() - 1, asked});
    gpu_filters_.insert(pod.filter.get());
    GpuPods& placed = placed_[job.scheduler];
    if (!pod.hami_shares.empty()) {
      ++placed.through_hami;
    } else {
      ++(has_named_gpus ? placed.by_claim : placed.by_resource);
    }
  }
}

void Surveyor::add_loose_claims() {
  std::map<std::string_view, const TrackedClaim*> in_order;
  for (const auto& [key, claim] : tracker_.claims().all()) in_order.emplace(key, &claim);
  for (const auto& [key, claim] : in_order) {
    for (auto& [node, grants] : translator_.outfitter().loose_grants(*claim)) {
      const Time made = claim->seen ? claim->seen->meta.created : Time{};
      snapshot_.jobs.push_back({.name = "the ResourceClaim " + claim->key,
                                .demand = number_of(translator_.holding(grants)),
                                .workers = {{node, {}, std::move(grants)}},
                                .queue = terrain_.queues()[terrain_.queue("")].name,
                                .submitted = made,
                                .started = made});
    }
  }
}

/// The kubelet does not say which GPUs a pod has, so it is given those with the fewest users.
void Surveyor::number_gpus() {
  const Cluster& cluster = terrain_.cluster();
  IdVector<NodeId, std::vector<int>> users;
  for (const berth::Node& node : cluster.nodes) users.add(std::vector<int>(node.gpus));
  for (const Snapshot::Job& job : snapshot_.jobs) {
    for (const auto& [node, gpus, grants] : job.workers) {
      for (const auto gpu : seat_with(cluster, node, {}, grants).gpus) ++users[node][gpu];
    }
  }
  for (const auto& [job, rank, count] : unnumbered_) {
    Snapshot::Worker& worker = snapshot_.jobs[job].workers[rank];
    std::vector<int>& its = users[worker.node];
    worker.gpus.resize(its.size());
    std::iota(worker.gpus.begin(), worker.gpus.end(), 0);
    std::ranges::sort(worker.gpus, {}, [&](auto gpu) { return std::pair(its[gpu], gpu); });
    worker.gpus.resize(count);
    for (const auto gpu : worker.gpus) ++its[gpu];
  }
}

}  // namespace berth::kube
