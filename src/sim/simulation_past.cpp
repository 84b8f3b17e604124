// What a workload's past adds to a run: jobs that run already, jobs that give up, and nodes that
// close.

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "berth/placement/devices/outfitting.hpp"
#include "berth/sim/hindsight.hpp"
#include "berth/sim/simulation_state.hpp"

namespace berth {
namespace {

/// Whole GPUs are taken in order, and a share joins the fullest GPU that has room for it.
std::optional<GpuList> gpus_with_room(const Room& room, int count, Share share) {
  GpuList fitting;
  for (std::size_t gpu = 0; gpu < room.gpus.size(); ++gpu) {
    if (room.gpus[gpu] >= share) fitting.push_back(static_cast<std::uint16_t>(gpu));
  }
  if (std::cmp_less(fitting.size(), count)) return std::nullopt;
  std::ranges::stable_sort(fitting, {}, [&](std::uint16_t gpu) { return room.gpus[gpu]; });
  fitting.resize(count);
  return fitting;
}

/// The worker's seat, which is taken from `room`.
std::optional<Seat> seat_as_it_was(const Snapshot::Worker& worker, const Request& request,
                                   const Cluster& cluster, NodeId id, Room& room) {
  const Node& node = cluster[id];
  const Share share = request.share_of(node.gpu_memory).value_or(kWholeGpu);
  const auto exists = [&](std::uint16_t gpu) { return std::cmp_less(gpu, node.gpus); };
  const bool is_stated =
      (!worker.gpus.empty() || !worker.grants.empty()) && std::ranges::all_of(worker.gpus, exists);
  const std::optional<GpuList> gpus = is_stated ? GpuList(worker.gpus.begin(), worker.gpus.end())
                                                : gpus_with_room(room, request.gpus, share);
  if (!gpus) return std::nullopt;
  for (const std::uint16_t gpu : *gpus) room.gpus[gpu] -= share;
  return seat_with(cluster, id, *gpus, worker.grants);
}

}  // namespace

bool Simulation::seat_resident(JobId id, const Fate& fate) {
  const TraceJob& job = *slots_[id].job;
  if (fate.workers.empty()) return false;
  Placement seats;
  absl::flat_hash_map<NodeId, Room> rooms;
  auto worker = fate.workers.begin();
  for (const Role& role : workload_.demands[job.demand].roles) {
    for (int rank = 0; rank < role.workers; ++rank, ++worker) {
      const std::optional<NodeId> node = past_nodes_[worker->node];
      if (!node) return false;
      Room& room = rooms.try_emplace(*node, placer_.ledger().room(*node)).first->second;
      std::optional<Seat> seat = seat_as_it_was(*worker, role.request, cluster_, *node, room);
      if (!seat) return false;
      seats.push_back(*std::move(seat));
    }
  }
  const DemandId demand = slots_[id].demand;
  placer_.observe(id, demand, std::move(seats));
  placer_.expect(demand);
  Submission running = submission(slots_[id]);
  running.since = fate.submitted;
  scheduler_.adopt(id, running, fate.started.value_or(now_));
  departures_.add(id, job.duration);
  meter_.arrived(job, demand, volumes_[job.demand]);
  if (story_.is_about(job.name)) story_.tell(now_, "runs already, where it really did");
  start(id);
  return true;
}

void Simulation::plan_closures() {
  past_nodes_ = places_in(cluster_, workload_.past);
  if (workload_.jobs.empty()) return;
  const Time first = workload_.jobs.front().submit;
  for (const Closure& closure : workload_.past.closures) {
    if (!past_nodes_[closure.node] || closure.until <= std::max(closure.from, first)) continue;
    call_at({std::max(closure.from, first), Call::Kind::kClose, {}, nullptr, &closure});
  }
}

void Simulation::call_at(const Call& call) {
  calls_.push(call);
  next_call_ = calls_.top().time;
}

void Simulation::answer_calls() {
  while (!calls_.empty() && calls_.top().time <= now_) {
    const auto [time, kind, id, job, closure] = calls_.top();
    calls_.pop();
    if (kind == Call::Kind::kClose) {
      if (const auto node = past_nodes_[closure->node]) close_node(*closure, *node);
    } else if (kind == Call::Kind::kOpen) {
      scheduler_.end(unused_.emplace_back(id), Ending::kWithdrawn);
    } else if (slots_[id].job == job && slots_[id].is_waiting && !slots_[id].has_started) {
      drop(id, "it is withdrawn, or the record ends, while it waits for");
    }
  }
  next_call_ = calls_.empty() ? Time::max() : calls_.top().time;
}

/// To the engine, a job of another scheduler's has taken all that the node has of the resource.
void Simulation::close_node(const Closure& closure, NodeId node) {
  plugs_.resize(cluster_.resource_names.size());
  std::optional<DemandId>& plug = plugs_[closure.resource];
  if (!plug) {
    Request all;
    all.resources.named.resize(closure.resource + 1);
    all.resources.named.back() = cluster_[node].capacity.named[closure.resource];
    plug = placer_.enrol(Demand::of(1, std::move(all)));
  }
  const JobId id = new_slot();
  slots_[id] = {};
  placer_.observe(id, *plug, {Seat{.node = node}});
  scheduler_.host(id, *plug);
  if (closure.until != Time::max()) call_at({closure.until, Call::Kind::kOpen, id});
}

}  // namespace berth
