// Moves. A pod cannot move: it is evicted, and its controller makes another. So the engine's plan
// is not kept, but written to the tracker as nominations. The job that waits is nominated as after
// a preemption. Each mover gets a stand-in that is nominated for its new node, until its
// replacement comes and takes that over.

#include <algorithm>

#include <fmt/format.h>

#include "berth/kube/serve/engine.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// From when a moved pod has gone. A Job waits 10 s, doubling, before it makes a pod again.
constexpr Time kPatienceForReplacement = std::chrono::minutes(2);

bool could_replace(const Pod& pod, const Pod& model) {
  const Controller& its = pod.terms->controller;
  const Controller& old = model.terms->controller;
  // A JobSet makes its Jobs again, under their old names.
  const bool is_namesake = !its.name.empty() && pod.meta.ns == model.meta.ns &&
                           its.kind == old.kind && its.name == old.name;
  return (its.uid == old.uid || is_namesake) && pod.request == model.request &&
         pod.hami == model.hami && pod.membership->task == model.membership->task &&
         pod.rank == model.rank;
}

}  // namespace

/// Whether the pods have agreed to move, and the engine can be told where they could go.
bool Engine::could_move(std::span<Tracked* const> pods, const Muster& muster) {
  return settings_.defrag.enabled && !muster.asks_nearness() &&
         std::ranges::all_of(pods, [&](Tracked* const& tracked) {
           // One that waits with devices already is held to their node.
           const bool is_held = tracked->wants_node() &&
                                unfilled_claims(std::span(&tracked, 1)) != tracked->claims.size();
           return tracked->pod.membership->movable && !tracked->is_leaving() &&
                  !tracked->is_starting && !is_held && translator_.moving(*tracked) != nullptr;
         });
}

void Engine::move(const Plans& plans, Orders& orders) {
  const std::size_t earlier_moves = tracker_.moves().size();
  std::vector<JobId> claimants;
  for (const auto& [claimant, movers] : plans) {
    Pods all;
    for (const JobId id : movers) std::ranges::copy(slots_[id].pods(), std::back_inserter(all));
    // Pods alone go in turn, as their budget allows. Gangs that did could each be left in part.
    if (all.size() > movers.size() && !budgets_allow(all, still_doomed())) continue;
    Eviction& order = orders.evictions.emplace_back(
        Eviction{.why = "moved to free a whole node", .purpose = Eviction::Purpose::kMove});
    if (claimant != token_) {
      nominate(claimant);
      claimants.push_back(claimant);
      order.heir = slots_[claimant].workers.front().tracked->pod.meta.uid;
      order.why = "moved to make room for the pod " +
                  name_to_tell(slots_[claimant].workers.front().tracked->pod, all);
    }
    for (const JobId id : movers) {
      stand_in_for(id);
      doom(id, order);
    }
  }
  for (const auto& [claimant, movers] : plans) {
    for (const JobId id : movers) {
      scheduler_.reject(id);
      scheduler_.set_movable(id, false);
    }
  }
  if (token_ && !tracker_.moves().empty()) scheduler_.keep_room_for({}, *token_);

  for (const auto& move : std::span(tracker_.moves()).subspan(earlier_moves)) {
    for (const std::string& uid : move->stand_ins) hold_nominees(*tracker_.find(uid)->unit);
  }
  for (const JobId claimant : claimants) {
    Unit& unit = *slots_[claimant].unit;
    close(claimant);
    drop_nominees(unit);
    hold_nominees(unit);
    tracker_.touch(unit);
  }
}

void Engine::stand_in_for(JobId mover) {
  const auto move = tracker_.moves().emplace_back(std::make_shared<Move>());
  move->began = wall_time();
  move->queue = terrain_.queues()[slots_[mover].submission.queue].name;
  const Placement& seats = placer_.promised(mover);
  const Pods pods = slots_[mover].pods();
  for (std::size_t rank = 0; rank < std::min(seats.size(), pods.size()); ++rank) {
    Tracked& stand_in =
        tracker_.put_stand_in(*pods[rank], terrain_.cluster()[seats[rank].node].name);
    stand_in.inherited = ask_anew(*pods[rank]).value_or(DeviceAsk{}).claims;
    stand_in.move = move;
    move->movers.push_back(pods[rank]->pod.meta.uid);
    move->stand_ins.push_back(stand_in.pod.meta.uid);
  }
}

/// Every stand-in's unit is among `units`, being nominated.
void Engine::follow_moves(std::span<Unit* const> units) {
  std::vector<std::shared_ptr<Move>>& moves = tracker_.moves();
  for (auto unit = units.begin(); unit != units.end() && !moves.empty(); ++unit) {
    if (std::ranges::none_of((*unit)->pods, &Tracked::waits)) continue;
    const Muster muster(**unit, translator_);
    for (Tracked* tracked : muster.ready()) {
      if (!tracked->moved_at) take_over(*tracked);
    }
  }
  std::erase_if(moves, [&](const std::shared_ptr<Move>& move) { return !follow(*move); });
  // A node that is being emptied does not count as free, so one is emptied at a time.
  if (token_)
    scheduler_.keep_room_for(moves.empty() ? whole_nodes_ : std::vector<DemandId>(), *token_);
}

void Engine::take_over(Tracked& tracked) {
  const auto has_been_told = [&](const std::string& uid) {
    const Tracked* const mover = tracker_.find(uid);
    return mover == nullptr || mover->pod.meta.terminating;
  };
  for (const std::shared_ptr<Move>& move : tracker_.moves()) {
    // Under a budget, the next pod's eviction waits for this one to run.
    if (std::ranges::none_of(move->movers, has_been_told)) continue;
    const auto place = std::ranges::find_if(move->stand_ins, [&](const std::string& uid) {
      return could_replace(tracked.pod, tracker_.find(uid)->pod);
    });
    if (place == move->stand_ins.end() || tracked.seen_at < move->began) continue;

    tracked.move = move;
    tracked.nominee = tracker_.find(*place)->nominee;
    tracked.moved_at = tracked.nominated_at = wall_time();
    tracked.is_announced = true;
    tracker_.erase(*place);
    move->stand_ins.erase(place);
    return;
  }
}

/// Gives it up if no replacement is to come, and says whether it is still under way.
bool Engine::follow(Move& move) {
  bool is_leaving = false;
  bool is_refused = false;
  for (const std::string& uid : move.movers) {
    const Tracked* const mover = tracker_.find(uid);
    is_leaving |= mover != nullptr && mover->takes_room() && will_soon_go(mover);
    is_refused |= mover != nullptr && mover->stays();
  }
  if (!is_leaving && !move.left) move.left = wall_time();
  const Time deadline = move.left ? *move.left + kPatienceForReplacement : Time::max();
  if (is_refused || wall_time() >= deadline) {
    for (const std::string& uid : std::exchange(move.stand_ins, {})) tracker_.erase(uid);
  }
  if (move.left && !move.stand_ins.empty()) {
    tracker_.touch_at(*tracker_.find(move.stand_ins.front())->unit, deadline);
  }
  return is_leaving || !move.stand_ins.empty();
}

/// For a replacement: whether the pod before it, a fellow of its gang, or the pods in its way, have
/// yet to go or to come.
bool Engine::awaits_move(const Tracked& tracked) const {
  const auto makes_way = [](const Tracked* it) {  // One whose eviction waits for its budget may be
                                                  // waiting for this very pod.
    return it->is_doomed && (it->pod.meta.terminating || it->lingers_until) && will_soon_go(it);
  };
  return !tracked.move->left || !tracked.move->stand_ins.empty() ||
         std::ranges::any_of(tracker_.on_node(tracked.nominee), makes_way);
}

/// A replacement that could not start on its node, once all was ready, may go anywhere.
void Engine::unpin(const Unit& unit) {
  if (is_stale() || nominated_.contains(unit.serial)) return;
  for (Tracked* tracked : unit.pods) {
    if (!std::exchange(tracked->move, nullptr)) continue;
    tracked->nominee.clear();
    tracker_.touch(unit);
  }
}

}  // namespace berth::kube
