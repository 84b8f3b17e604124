// How the engine follows the pods that take room, whoever put them there.

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "berth/kube/serve/draft.hpp"
#include "berth/kube/serve/engine.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

bool takes_the_same(const berth::Request& a, const berth::Request& b) {
  return a.gpus == b.gpus && a.resources == b.resources;
}

/// As long as the engine waits for a plan's victims.
constexpr Time kPatienceForLeavers = Setbacks{}.plan_timeout.value_or(Time{});

/// Whether its room may be counted on. A pod on a dead node terminates for ever.
bool will_soon_go(const Tracked* tracked) {
  const Time now = wall_time();
  return tracked->is_leaving() && now < tracked->stopped_at.value_or(now) + kPatienceForLeavers;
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

void Engine::release(Unit& unit) {
  for (const JobId id : jobs_of(unit)) {
    if (slots_[id].kind == Slot::Kind::kNominee) {
      close(id);
      cases_[unit.serial].nominees.clear();
    } else if (slots_[id].state != Slot::State::kWaiting) {
      release_workers(id);
    }
  }
}

void Engine::release_workers(JobId id) {
  Slot& slot = slots_[id];
  bool ran_its_course = false;
  std::vector<std::size_t> lost;
  for (std::size_t rank = slot.workers.size(); rank-- > 0;) {
    auto& [tracked, shape] = slot.workers[rank];
    const NodeId node = placer_.placement(id)[rank].node;
    const bool is_there = tracked->unit == slot.unit && seat_of(*tracked) == node;
    const Shape now = is_there ? translator_.seated(tracked->pod, node) : nullptr;
    if (now && takes_the_same(*now, *shape)) {
      if (std::exchange(shape, now) != now) placer_.restate(id, rank, now->rules);
      continue;
    }
    // One that has been resized is observed anew.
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
  if (unit.pods.front()->is_ours) muster.emplace(unit, terrain_, mirror_);

  absl::flat_hash_set<const Tracked*> known;
  for (const JobId id : jobs_of(unit)) {
    const Slot& slot = slots_[id];
    if (slot.state == Slot::State::kWaiting) continue;
    if (muster && slot.state == Slot::State::kRunning &&
        slot.submission.queue != muster->queue_of(*slot.workers.front().tracked)) {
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
      seat(unit, Slot::Kind::kWhole, alone, muster->submission(alone));
    } else {
      seat(unit, Slot::Kind::kForeign, alone, {});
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
  if (!core.empty()) gang = seat(unit, Slot::Kind::kWhole, core, muster.submission(core));
  for (const Pods& batch : rest.batches) {
    Submission member = muster.submission(batch);
    member.gang = gang;
    seat(unit, gang ? Slot::Kind::kMember : Slot::Kind::kWhole, batch, member);
  }
}

/// Another scheduler's nominee keeps its room. So does one of berth's for which an earlier engine
/// evicted, until its victims have gone.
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
    return !tracked->is_ours ||
           std::ranges::any_of(tracker_.on_node(tracked->nominee), will_soon_go);
  };
  if (std::ranges::none_of(nominees, waits_for_victims)) return;
  seat(unit, Slot::Kind::kNominee, nominees, {});
  cases_[unit.serial].nominees = nominees;
  nominated_.insert(unit.serial);
  if (nominees.front()->is_ours)
    tracker_.touch_at(unit, nominees.front()->nominated_at + kPatienceForLeavers);
}

JobId Engine::seat(Unit& unit, Slot::Kind kind, std::span<Tracked* const> pods,
                   Submission submission) {
  const auto node_of = [&](const Tracked* tracked) {
    return terrain_.find(kind == Slot::Kind::kNominee ? tracked->nominee : tracked->node())
        .value_or(NodeId{});
  };
  std::vector<Formation::Member> members;
  members.reserve(pods.size());
  for (Tracked* tracked : pods) {
    members.push_back({tracked, translator_.seated(tracked->pod, node_of(tracked))});
  }
  Slot slot{&unit, kind, Slot::State::kRunning};
  std::vector<NodeId> nodes;
  const Formation formation = Formation::of(members);
  for (const Formation::Member& member : members) {
    slot.workers.push_back({member.tracked, member.shape});
    nodes.push_back(node_of(member.tracked));
  }
  submission.demand = enrol(formation.demand);
  slot.submission = submission;

  Placement placement = find_gpus(slot, nodes);
  const JobId id = open(std::move(slot));
  placer_.observe(id, submission.demand, std::move(placement));
  if (kind == Slot::Kind::kForeign || kind == Slot::Kind::kNominee) {
    scheduler_.host(id, submission.demand);
  } else {
    scheduler_.adopt(id, submission, start_time_of(std::ranges::max(pods, {}, start_time_of)));
  }
  return id;
}

/// The kubelet does not say which GPUs a pod has, so it is given the freest.
Placement Engine::find_gpus(const Slot& slot, std::span<const NodeId> nodes) {
  Placement placement;
  absl::flat_hash_map<NodeId, std::vector<Share>> rooms;
  for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
    Seat& seat = placement.emplace_back(Seat{nodes[rank]});
    const int gpus = slot.workers[rank].shape->gpus;
    if (gpus == 0) continue;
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
  return placement;
}

/// The server has the last word, but a plan that it would refuse halfway is better not begun.
bool Engine::budgets_allow(std::span<Tracked* const> pods, std::span<Tracked* const> doomed) const {
  absl::flat_hash_map<const DisruptionBudget*, std::ptrdiff_t> drawn;
  for (const Tracked* tracked : pods) {
    if (tracked->pod.meta.terminating) continue;
    const std::string& space = tracked->pod.meta.ns;
    // The server evicts no pod that has two.
    int budgets = 0;
    for (auto one = mirror_.budgets.lower_bound(space + '/');
         one != mirror_.budgets.end() && one->second.meta.ns == space; ++one) {
      const DisruptionBudget& budget = one->second;
      if (!budget.counts(tracked->pod)) continue;
      const auto draws = [&](const Tracked* other) { return budget.counts(other->pod); };
      const auto [so_far, is_new] = drawn.try_emplace(&budget);
      if (is_new) so_far->second = std::ranges::count_if(doomed, draws);
      if (++budgets > 1 || ++so_far->second > budget.allowed) return false;
    }
  }
  return true;
}

void Engine::mind_budgets(const Unit& unit) {
  if (!settings_.preemption.any()) return;
  for (const JobId id : jobs_of(unit)) {
    Slot& slot = slots_[id];
    if (slot.state != Slot::State::kRunning || slot.kind >= Slot::Kind::kForeign) continue;
    const Pods pods = slot.pods();
    const auto may_go = [](const Tracked* tracked) {
      return tracked->pod.membership->preemptable && !tracked->is_starting;
    };
    slot.is_ending = std::ranges::all_of(pods, &Tracked::is_leaving);
    const bool preemptible = slot.is_ending
                                 ? std::ranges::all_of(pods, will_soon_go)
                                 : std::ranges::all_of(pods, may_go) && budgets_allow(pods);
    if (slot.is_ending && preemptible) {
      scheduler_.mark_ending(id);
      tracker_.touch_at(unit, pods.front()->stopped_at.value_or(wall_time()) + kPatienceForLeavers);
    }
    if (std::exchange(slot.submission.preemptible, preemptible) != preemptible) {
      scheduler_.set_preemptible(id, preemptible);
    }
  }
}

}  // namespace berth::kube
