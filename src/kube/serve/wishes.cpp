// How the engine keeps its waiting jobs in step with the pods that want a node.

#include <algorithm>
#include <functional>
#include <tuple>

#include <fmt/format.h>

#include "berth/kube/serve/draft.hpp"
#include "berth/kube/serve/engine.hpp"
#include "berth/kube/serve/start_mark.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// However late it is, as after an outage, the rest of a gang gets so long to be placed.
constexpr Time kLastTry = std::chrono::seconds(1);

Pods joined(Pods first, const Pods& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Whether the gang's minimum hangs on binds that have yet to succeed.
bool is_being_bound(const Muster& muster) {
  Pods bound = muster.staying();
  return std::erase_if(bound, std::mem_fn(&Tracked::is_starting)) > 0 && muster.shortfall(bound);
}

std::string why_short(const Muster& muster) {
  std::string why = muster.shortfall(joined(muster.staying(), muster.ready()))
                        .value_or("too few of the gang's sub-groups have all their pods");
  if (muster.held().empty()) return why;
  const auto& [tracked, verdict] = muster.held().front();
  return fmt::format("{}; of its pod {}: {}", why, tracked->pod.meta.name, verdict.message);
}

bool has_volumes(const Tracked* tracked) { return !tracked->pod.claims.empty(); }

auto terms_of(const Submission& job) {
  return std::tie(job.demand, job.priority, job.queue, job.time_limit, job.gang);
}

}  // namespace

/// Works out which jobs one unit should have waiting, and why its other pods are in none.
class Engine::Wisher {
 public:
  Wisher(Engine& engine, Unit& unit, const Muster& muster)
      : held(muster.held()),
        engine_(engine),
        unit_(unit),
        muster_(muster),
        marshal_(muster, engine.terrain_, engine.placer_.network(), engine.translator_,
                 engine.rations_of(unit)),
        anchor_(muster.is_loose() ? std::nullopt : engine.anchor_of(unit)) {
    const Pods& ready = muster.ready();
    if (muster.is_loose()) {
      for (Tracked* tracked : ready) wish(Slot::Kind::kWhole, {tracked});
    } else if (!ready.empty() && !is_being_bound(muster)) {
      wish_for_gang(ready);
    }
  }

  std::vector<Wish> wishes;
  std::vector<Standing> held;

 private:
  void hold(const Pods& pods, std::string_view reason, const std::string& why) {
    for (Tracked* tracked : pods) held.emplace_back(tracked, reason, why);
  }

  void wish_for_gang(const Pods& ready) {
    Draft draft(muster_, muster_.staying(), ready);
    const Pods minimum = draft.minimum();
    if (muster_.shortfall(joined(muster_.staying(), minimum))) {
      hold(ready, kWaitingForPods, why_short(muster_));
      return;
    }
    auto [batches, others] = std::move(draft).rest();
    if (minimum.empty()) {
      for (const Pods& batch : batches) wish(Slot::Kind::kMember, batch);
      hold(others, kWaitingForPods, "the pod waits until the others of its sub-group can start");
      return;
    }
    for (const Pods& batch : batches) others = joined(std::move(others), batch);
    wish(Slot::Kind::kMend, minimum, anchor_ ? Pods() : others);
    hold(others, kWaitingForPods, "the pod is beyond its gang's minimum, which must start first");
  }

  /// With no running job to join, any kind is a job of its own.
  void wish(Slot::Kind kind, const Pods& pods, const Pods& spares = {}) {
    // While its victims leave it may take other room that is free, but evict no more.
    const bool has_victims = engine_.has_room_held(unit_, pods);
    if (has_victims && anchor_) {
      hold(pods, kWaitingItsTurn, std::string(kOthersMakeWay));
      return;
    }
    const std::variant<Formation, Verdict> formed = marshal_.form(pods, spares);
    if (const auto* verdict = std::get_if<Verdict>(&formed)) {
      hold(pods, verdict->reason, verdict->message);
      return;
    }
    const auto& [demand, seated, is_confined] = std::get<Formation>(formed);
    const bool is_minimum = kind == Slot::Kind::kMend;
    const bool has_part = !muster_.staying().empty();
    Slot slot{.unit = &unit_,
              .kind = anchor_ ? kind : Slot::Kind::kWhole,
              .state = Slot::State::kWaiting,
              .submission = muster_.submission(pods),
              .opens_gang = is_minimum && (!has_part || unit_.unfinished_since),
              .is_confined = is_confined,
              // Volumes that are yet to be bound may tie it to its node.
              .is_mobile = !pods.front()->move && std::ranges::none_of(pods, has_volumes) &&
                           engine_.could_move(pods, muster_),
              .unfilled = unfilled_claims(pods)};
    for (Tracked* tracked : seated) slot.workers.push_back({tracked});
    Submission& job = slot.submission;
    job.gang = anchor_;
    const bool may_disturb = !has_victims && !pods.front()->move && lead_their_claims(pods);
    job.preempts = job.preempts && may_disturb;
    job.displaces = may_disturb;
    job.demand = anchor_ && !demand.closeness.require
                     ? engine_.placer_.enrol_joining(demand, *anchor_)
                     : engine_.enrol(demand, job);
    wishes.push_back(
        {std::move(slot), (is_minimum && unit_.unfinished_since) || !pods[0]->nominee.empty()});
  }

  Engine& engine_;
  Unit& unit_;
  const Muster& muster_;
  Marshal marshal_;
  std::optional<JobId> anchor_;
};

/// Gives the jobs that the unit should have waiting and has not.
std::vector<Engine::Wish> Engine::revise(Unit& unit, Orders& orders) {
  std::vector<Wish> wishes;
  std::vector<Standing> held;
  if (unit.gang || std::ranges::any_of(unit.pods, &Tracked::waits)) {
    const Muster muster(unit, translator_);
    mind_admission(unit, muster);
    if (const std::optional<Time> alarm = muster.alarm()) tracker_.touch_at(unit, *alarm);
    if (!undoes_start(unit, muster, orders)) {
      Wisher wisher(*this, unit, muster);
      wishes = std::move(wisher.wishes);
      held = std::move(wisher.held);
    }
  }
  if (!held.empty() || cases_.contains(unit.serial)) cases_[unit.serial].held = std::move(held);
  if (withdraw_unwished(unit, wishes) && !nominated_.contains(unit.serial)) {
    // Its victims are still leaving, and a new job could not count on them.
    hold_nominees(unit);
    if (nominated_.contains(unit.serial)) {
      const Muster muster(unit, translator_);
      Wisher wisher(*this, unit, muster);
      wishes = std::move(wisher.wishes);
      cases_[unit.serial].held = std::move(wisher.held);
      withdraw_unwished(unit, wishes);
    }
  }
  return wishes;
}

/// Also strikes out the wishes that are met already. Says whether it withdrew a job that had been
/// promised room.
bool Engine::withdraw_unwished(const Unit& unit, std::vector<Wish>& wishes) {
  absl::flat_hash_map<const Tracked*, Wish*> wished;
  for (Wish& wish : wishes) wished[wish.slot.workers.front().tracked] = &wish;
  bool broke_promise = false;
  for (const JobId id : jobs_of(unit)) {
    Slot& slot = slots_[id];
    if (slot.state != Slot::State::kWaiting) continue;
    Wish* const whole = wished[slot.workers.front().tracked];
    Slot* const wish = whole ? &whole->slot : nullptr;
    if (wish != nullptr && wish->kind == slot.kind && wish->pods() == slot.pods() &&
        terms_of(wish->submission) == terms_of(slot.submission)) {
      slot.opens_gang = wish->opens_gang;
      slot.unfilled = wish->unfilled;
      slot.is_mobile = wish->is_mobile;
      wish->workers.clear();
      if (whole->is_urgent) scheduler_.hurry(id);
    } else {
      broke_promise |= !placer_.promised(id).empty();
      close(id);
    }
  }
  std::erase_if(wishes, [](const Wish& wish) { return wish.slot.workers.empty(); });
  return broke_promise;
}

bool Engine::has_room_held(const Unit& unit, const Pods& pods) const {
  const auto found = cases_.find(unit.serial);
  return found != cases_.end() &&
         std::ranges::find_first_of(found->second.nominees, pods) != found->second.nominees.end();
}

/// Any change to the volumes calls for a fresh try.
const Rations& Engine::rations_of(const Unit& unit) const {
  static const Rations none;
  const auto found = cases_.find(unit.serial);
  const bool hold =
      found != cases_.end() && found->second.rations_revision == mirror_.revisions.storage;
  return hold ? found->second.rations : none;
}

/// A start that stays unfinished is undone. A gang that was whole once is left alone.
bool Engine::undoes_start(Unit& unit, const Muster& muster, Orders& orders) {
  const PodGroup* const group = muster.group();
  if (settings_.dry_run || !group || muster.is_loose() || is_being_bound(muster)) return false;
  const bool is_in_question = unit.unfinished_since || shows_unfinished_start(unit);
  const bool has_been_whole = !is_in_question || !muster.shortfall(muster.staying());
  for (const Tracked* tracked : muster.staying()) {
    const Pod& pod = tracked->pod;
    if (pod.node.empty() || (!is_in_question && !pod.gang_started)) continue;
    if (pod.gang_started != has_been_whole)
      orders.notices.push_back({pod.meta.uid, has_been_whole});
  }
  if (has_been_whole || muster.staying().empty()) {
    unit.unfinished_since = unit.undone_at = std::nullopt;
    return false;
  }

  const Time now = wall_time();
  const Time since = unit.unfinished_since.emplace(unit.unfinished_since.value_or(now));
  const Time deadline = since + gang_timeout_of(unit);
  if (now >= deadline && !unit.undone_at) unit.undone_at = muster.alarm().value_or(now) + kLastTry;
  const Time next = unit.undone_at.value_or(deadline);
  if (now < next) tracker_.touch_at(unit, next);
  // The engine that replaces a stale one looks at every unit.
  if (now < next || is_stale()) return false;

  Eviction& order = orders.evictions.emplace_back(
      Eviction{.why = "only part of its gang could be bound, so the start was undone",
               .purpose = Eviction::Purpose::kUndoing});
  for (Tracked* tracked : muster.staying()) {
    order.pods.push_back(tracked->pod.meta.uid);
    tracked->is_doomed = true;
  }
  tracker_.touch(unit);
  return true;
}

}  // namespace berth::kube
