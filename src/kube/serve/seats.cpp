// How the engine follows the pods that take room, whoever put them there.

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "berth/kube/serve/draft.hpp"
#include "berth/kube/serve/engine.hpp"
#include "berth/kube/serve/wall_clock.hpp"
#include "berth/placement/devices/outfitting.hpp"

namespace berth::kube {
namespace {

bool takes_the_same(const berth::Request& a, const berth::Request& b) {
  return a.gpus == b.gpus && a.share == b.share && a.resources == b.resources;
}

/// Whether its queue is charged for a larger choice of devices than it was given.
bool is_overcharged(const Seat& seat) {
  const DeviceOrder* const order = order_of(*seat.ask);
  const auto is_open = [](const auto& item) { return item.size() > 1 || !item.front().count; };
  return order != nullptr && order->most_gpu > seat.gpu_volume() &&
         std::ranges::any_of(order->items, is_open);
}

Time start_time_of(const Tracked* tracked) {
  return tracked->assumed_at.value_or(tracked->bound_at.value_or(Time{}));
}

}  // namespace

/// Nothing for a pod that the engine need not know of.
std::optional<NodeId> Engine::seat_of(const Tracked& tracked) const {
  const std::optional<NodeId> node =
      tracked.takes_room() ? terrain_.find(tracked.node()) : std::nullopt;
  const bool has_rules_across_nodes = !terrain_.words().topology_keys.empty();
  return node && (terrain_.is_in_pool(*node) || has_rules_across_nodes) ? node : std::nullopt;
}

void Engine::drop_nominees(const Unit& unit) {
  for (const JobId id : jobs_of(unit)) {
    if (slots_[id].kind != Slot::Kind::kNominee) continue;
    close(id);
    cases_[unit.serial].nominees.clear();
  }
}

void Engine::release(Unit& unit) {
  drop_nominees(unit);
  for (const JobId id : jobs_of(unit)) {
    if (slots_[id].state != Slot::State::kWaiting) release_workers(id);
  }
}

void Engine::release_workers(JobId id) {
  Slot& slot = slots_[id];
  bool ran_its_course = false;
  std::vector<std::size_t> lost;
  for (std::size_t rank = slot.workers.size(); rank-- > 0;) {
    auto& [tracked, shape] = slot.workers[rank];
    const Seat& seat = placer_.placement(id)[rank];
    const NodeId node = seat.node;
    const bool is_there = tracked->unit == slot.unit && seat_of(*tracked) == node;
    Grants grants = is_there ? grants_for(*tracked, node, slot.kind) : Grants();
    const Shape now = is_there ? translator_.seated(tracked->pod, node, grants) : nullptr;
    if (now != nullptr && takes_the_same(*now, *shape) &&
        (slot.is_mobile || !is_overcharged(seat)) && has_just(seat, std::move(grants))) {
      if (std::exchange(shape, now) != now) placer_.restate(id, rank, now->rules);
      continue;
    }
    // One that has been resized, or has other devices, is observed anew.
    lost.push_back(rank);
    ran_its_course |= !tracked->is_live() && !tracked->is_doomed && tracked->bound_at.has_value();
    is_outgrown_ |= crowded_.contains(node);
  }
  if (lost.size() == slot.workers.size()) {
    close(id, ran_its_course ? Ending::kFinished : Ending::kWithdrawn);
    return;
  }
  for (const std::size_t rank : lost) {
    scheduler_.lose_worker(id, rank);
    slot.workers.erase(slot.workers.begin() + rank);
  }
  if (std::ranges::all_of(slot.pods(), &Tracked::is_leaving)) return;
  // An eviction has been given up.
  if (slot.state == Slot::State::kLeaving) {
    slot.state = Slot::State::kRunning;
    scheduler_.reject(id);
  }
  if (slot.is_ending) close(id);
}

void Engine::observe(Unit& unit) {
  if (unit.pods.empty()) return;
  std::optional<Muster> muster;
  if (unit.pods.front()->is_ours) muster.emplace(unit, translator_);

  absl::flat_hash_set<const Tracked*> known;
  for (const JobId id : jobs_of(unit)) {
    const Slot& slot = slots_[id];
    if (slot.state == Slot::State::kWaiting) continue;
    if (muster && slot.state == Slot::State::kRunning &&
        (slot.submission.queue != muster->queue_of(*slot.workers.front().tracked) ||
         (!slot.is_mobile && could_move(slot.pods(), *muster)))) {
      close(id);
      continue;
    }
    for (const Slot::Worker& worker : slot.workers) known.insert(worker.tracked);
  }
  Pods unseated = unit.pods;
  std::erase_if(unseated, [&](const Tracked* it) { return known.contains(it) || !seat_of(*it); });
  if (muster && !muster->is_loose()) observe_gang(unit, *muster, unseated);
  for (Tracked* const& tracked : unseated) {
    const std::span alone(&tracked, 1);
    if (muster) {
      seat(unit, Slot::Kind::kWhole, alone, &*muster);
    } else {
      seat(unit, Slot::Kind::kForeign, alone);
    }
  }
}

/// Parts the gang anew into its minimum and its members, if it has pods that the engine did not
/// seat, or that a preemptor could wait for, or needs a member to make up its minimum. Those that
/// are leaving are left in `unseated`.
void Engine::observe_gang(Unit& unit, const Muster& muster, Pods& unseated) {
  std::vector<JobId> running = jobs_of(unit);
  std::erase_if(running, [&](JobId id) { return slots_[id].state != Slot::State::kRunning; });
  Pods core;
  bool has_members = false;
  bool has_leavers = false;
  for (const JobId id : running) {
    Pods pods = slots_[id].pods();
    const bool is_mixed =
        std::erase_if(pods, std::mem_fn(&Tracked::is_leaving)) > 0 && !pods.empty();
    has_leavers |= is_mixed && settings_.preemption.any();
    has_members |= slots_[id].kind == Slot::Kind::kMember && !pods.empty();
    if (slots_[id].kind == Slot::Kind::kWhole) core.insert(core.end(), pods.begin(), pods.end());
  }
  const bool has_newcomers = !std::ranges::all_of(unseated, &Tracked::is_leaving);
  if (!has_newcomers && !has_leavers && !(has_members && muster.shortfall(core))) return;

  for (const JobId id : running) {
    std::ranges::copy(slots_[id].pods(), std::back_inserter(unseated));
    close(id);
  }
  const absl::flat_hash_set<const Tracked*> free(unseated.begin(), unseated.end());
  std::erase_if(unseated, std::not_fn(&Tracked::is_leaving));
  Pods staying = muster.staying();
  std::erase_if(staying, [&](const Tracked* tracked) { return !free.contains(tracked); });

  Draft draft(muster, {}, staying);
  core = draft.minimum();
  Draft::Rest rest = std::move(draft).rest();
  if (muster.shortfall(core)) {
    core = staying;
    rest = {};
  }
  for (Tracked* tracked : rest.others) rest.batches.push_back({tracked});
  std::optional<JobId> gang;
  if (!core.empty()) gang = seat(unit, Slot::Kind::kWhole, core, &muster);
  for (const Pods& batch : rest.batches) {
    seat(unit, gang ? Slot::Kind::kMember : Slot::Kind::kWhole, batch, &muster, gang);
  }
}

/// Another scheduler's nominee keeps its room. So does one of berth's for which an earlier engine
/// evicted, or others move, until they have gone.
void Engine::hold_nominees(Unit& unit) {
  Pods nominees;
  std::ranges::copy_if(unit.pods, std::back_inserter(nominees), [&](const Tracked* tracked) {
    return !tracked->nominee.empty() && tracked->wants_node() && terrain_.find(tracked->nominee) &&
           (!tracked->is_ours || wall_time() < tracked->nominated_at + kPatienceForLeavers);
  });
  if (nominees.empty()) return;
  for (const JobId id : jobs_of(unit)) {
    if (placer_.promised(id).empty()) continue;
    for (const Tracked* tracked : slots_[id].pods()) std::erase(nominees, tracked);
  }
  const auto waits_for_victims = [&](const Tracked* tracked) {
    if (!tracked->is_ours) return true;
    if (tracked->move) return awaits_move(*tracked);
    return std::ranges::any_of(tracker_.on_node(tracked->nominee), will_soon_go);
  };
  if (std::ranges::none_of(nominees, waits_for_victims)) return;
  for (Tracked* const& tracked : nominees) seat(unit, Slot::Kind::kNominee, std::span(&tracked, 1));
  cases_[unit.serial].nominees = nominees;
  nominated_.insert(unit.serial);
  if (nominees.front()->is_ours)
    tracker_.touch_at(unit, nominees.front()->nominated_at + kPatienceForLeavers);
}

/// A nominee has no devices yet, and is given some that would do.
Grants Engine::grants_for(const Tracked& tracked, NodeId node, Slot::Kind kind) {
  Outfitter& outfitter = translator_.outfitter();
  if (kind != Slot::Kind::kNominee) return outfitter.grants_of(tracked, node);
  const DeviceAsk ask = ask_of(tracked);
  if (ask.empty() || !outfitter.need_of(ask).order) return {};
  return grants_regardless(placer_.ledger(), node, *outfitter.need_of(ask).order)
      .value_or(Grants());
}

/// Whether these are all the devices that the seat takes, but for GPUs that have no names.
bool Engine::has_just(const Seat& seat, Grants grants) const {
  Grants taken;
  for (const Grant& grant : seat.outfit ? seat.outfit->grants : Grants()) {
    if (grant.portion.kind != Portion::Kind::kNothing)
      taken.push_back({grant.device, grant.portion});
  }
  const auto is_of_gpu = [&](const Grant& it) {
    return terrain_.cluster().devices[it.device].gpu.has_value();
  };
  if (std::ranges::any_of(grants, is_of_gpu)) {
    for (const std::uint16_t gpu : seat.gpus) {
      const std::optional<DeviceId> device = placer_.ledger().inventory().device_of(seat.node, gpu);
      if (device && seat.granted(gpu) == nullptr) taken.push_back({*device});
    }
  }
  std::ranges::sort(taken);
  std::ranges::sort(grants);
  return taken == grants;
}

void Engine::release_claim(const std::string& key) {
  if (const auto jobs = loose_claims_.extract(key)) {
    for (const JobId id : jobs.mapped()) close(id);
  }
}

void Engine::observe_claim(const std::string& key) {
  const TrackedClaim* const claim = tracker_.claims().find(key);
  if (!claim) return;
  for (auto& [node, grants] : translator_.outfitter().loose_grants(*claim)) {
    const DemandId demand = enrol(Demand::of(1, *translator_.holding(grants)));
    const JobId id = loose_claims_[key].emplace_back(open({}));
    placer_.observe(id, demand, {seat_with(terrain_.cluster(), node, {}, std::move(grants))});
    scheduler_.host(id, demand);
  }
}

/// The queue that keeps quota for a nominee: for the job that others move for, and for a moved
/// pod's stand-in or replacement once the pod itself has gone.
std::optional<QueueId> Engine::debtor_of(const Tracked& tracked) {
  if (tracked.move)
    return tracked.move->left ? std::optional(terrain_.queue(tracked.move->queue)) : std::nullopt;
  if (!tracked.is_ours || tracker_.moves().empty()) return std::nullopt;
  return Muster(*tracked.unit, translator_).queue_of(tracked);
}

/// `muster` is null for a nominee, and for another scheduler's pod.
JobId Engine::seat(Unit& unit, Slot::Kind kind, std::span<Tracked* const> pods,
                   const Muster* muster, std::optional<JobId> gang) {
  Slot slot{&unit, kind, Slot::State::kRunning};
  slot.is_mobile = muster != nullptr && could_move(pods, *muster);
  std::vector<Formation::Member> members;
  members.reserve(pods.size());
  absl::InlinedVector<std::pair<Shape, Seat>, 1> takings;
  for (Tracked* tracked : pods) {
    const NodeId node =
        terrain_.find(kind == Slot::Kind::kNominee ? tracked->nominee : tracked->node())
            .value_or(NodeId{});
    Grants grants = grants_for(*tracked, node, kind);
    const Shape shape = translator_.seated(tracked->pod, node, grants);
    // The number leaves like pods in their order, and says which each was.
    members.push_back(
        {tracked, slot.is_mobile ? translator_.moving(*tracked) : shape, {}, takings.size()});
    takings.emplace_back(shape, seat_with(terrain_.cluster(), node, {}, std::move(grants)));
  }
  const Formation formation = Formation::of(members);
  Placement placement;
  for (const Formation::Member& member : members) {
    auto& [shape, seat] = takings[member.group_number];
    slot.workers.push_back({member.tracked, shape});
    placement.push_back(std::move(seat));
  }
  Submission job = muster ? muster->submission(pods) : Submission{};
  job.gang = gang;
  const std::optional<QueueId> debtor =
      kind == Slot::Kind::kNominee ? debtor_of(*pods.front()) : std::nullopt;
  if (debtor) job = {.queue = *debtor, .movable = false, .preemptible = false};
  job.demand = enrol(formation.demand);
  slot.submission = job;

  invent_gpus(slot, placement);
  const JobId id = open(std::move(slot));
  placer_.observe(id, job.demand, std::move(placement));
  if (muster) {
    scheduler_.adopt(id, job, start_time_of(std::ranges::max(pods, {}, start_time_of)));
  } else if (debtor) {
    scheduler_.adopt(id, job, wall_time());
  } else {
    scheduler_.host(id, job.demand);
  }
  return id;
}

/// The device plugin does not say which GPUs a pod has, so it is given the freest.
void Engine::invent_gpus(const Slot& slot, Placement& placement) {
  absl::flat_hash_map<NodeId, std::vector<Share>> rooms;
  for (std::size_t rank = 0; rank < placement.size(); ++rank) {
    Seat& seat = placement[rank];
    const int gpus = slot.workers[rank].shape->gpus;
    if (gpus == 0 || !seat.gpus.empty()) continue;
    const std::span<const Share> before = placer_.ledger().free_gpus(seat.node);
    std::vector<Share>& free =
        rooms.try_emplace(seat.node, before.begin(), before.end()).first->second;
    seat.gpus.resize(free.size());
    std::iota(seat.gpus.begin(), seat.gpus.end(), 0);
    std::ranges::sort(seat.gpus, {}, [&](auto gpu) { return std::pair(-free[gpu].count, gpu); });
    seat.gpus.resize(gpus);
    if (free[seat.gpus.back()] < kWholeGpu && slot.kind != Slot::Kind::kNominee) {
      crowded_.insert(seat.node);
      // What it could not have may only have been promised, and would then come to look free. A new
      // engine has promised nothing.
      is_outgrown_ |= most_remembered_.has_value();
    }
    for (const auto gpu : seat.gpus) free[gpu] -= kWholeGpu;
  }
}

}  // namespace berth::kube
