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

auto terms_of(const Submission& job) {
  return std::tie(job.demand, job.priority, job.queue, job.time_limit, job.gang);
}

}  // namespace

/// Withdraws the unit's waiting jobs that are no longer as they should be, and adds to `wishes`
/// those that are missing. Without `orders`, it undoes nothing.
void Engine::revise(Unit& unit, std::vector<Wish>& wishes, Orders* orders) {
  absl::flat_hash_map<const Tracked*, JobId> waiting;
  for (const JobId id : jobs_of(unit)) {
    if (slots_[id].state == Slot::State::kWaiting) waiting[slots_[id].workers.front().tracked] = id;
  }
  std::vector<Standing> held;
  const auto waits = [](const Tracked* it) { return it->is_ours && it->wants_node(); };
  if (unit.gang || std::ranges::any_of(unit.pods, waits)) {
    const Muster muster(unit, terrain_, mirror_);
    mind_start(unit, muster, orders);
    mind_admission(unit, muster);
    if (const std::optional<Time> alarm = muster.alarm()) tracker_.touch_at(unit, *alarm);
    held = muster.held();
    for (Wish& wish : wishes_of(unit, muster, held)) {
      const auto same = waiting.find(wish.slot.workers.front().tracked);
      Slot* const slot = same == waiting.end() ? nullptr : &slots_[same->second];
      if (slot && slot->kind == wish.slot.kind && slot->pods() == wish.slot.pods() &&
          terms_of(slot->submission) == terms_of(wish.slot.submission)) {
        slot->opens_gang = wish.slot.opens_gang;
        waiting.erase(same);
      } else {
        wishes.push_back(std::move(wish));
      }
    }
  }
  // Not in the map's order, so that the same events always give the same ids.
  for (const JobId id : waiting.empty() ? std::vector<JobId>() : jobs_of(unit)) {
    const Slot& slot = slots_[id];
    if (slot.state == Slot::State::kWaiting && waiting.contains(slot.workers.front().tracked)) {
      close(id);
    }
  }
  if (!held.empty() || cases_.contains(unit.serial)) cases_[unit.serial].held = std::move(held);
}

std::vector<Engine::Wish> Engine::wishes_of(Unit& unit, const Muster& muster,
                                            std::vector<Standing>& held) {
  const auto hold = [&](const Pods& pods, std::string_view reason, const std::string& why) {
    for (Tracked* tracked : pods) held.emplace_back(tracked, reason, why);
  };
  Pods ready = muster.ready();
  if (nominated_.contains(unit.serial)) {
    // The last job to be opened.
    const Pods nominees = muster.is_loose() ? slots_[jobs_of(unit).back()].pods() : ready;
    hold(nominees, kWaitingItsTurn, "other pods are making way for it");
    std::erase_if(ready, [&](Tracked* tracked) { return std::ranges::count(nominees, tracked); });
  }
  if (ready.empty() || (!muster.is_loose() && is_being_bound(muster))) return {};

  std::vector<Wish> wishes;
  Marshal marshal(unit, muster, terrain_, placer_.network(), translator_);
  const std::optional<JobId> anchor = muster.is_loose() ? std::nullopt : anchor_of(unit);
  const auto wish = [&](Slot::Kind kind, const Pods& pods, const Pods& spares = {}) {
    const std::variant<Formation, Verdict> formed = marshal.form(pods, spares);
    if (const auto* verdict = std::get_if<Verdict>(&formed)) {
      hold(pods, verdict->reason, verdict->message);
      return;
    }
    const auto& [demand, seated, is_confined] = std::get<Formation>(formed);
    Slot slot{&unit, anchor ? kind : Slot::Kind::kWhole, Slot::State::kWaiting};
    for (Tracked* tracked : seated) slot.workers.push_back({tracked});
    slot.is_confined = is_confined;
    Submission& job = slot.submission = muster.submission(pods);
    job.gang = anchor;
    job.demand = anchor && !demand.closeness.require ? placer_.enrol_joining(demand, *anchor)
                                                     : enrol(demand, job.preempts);
    const bool is_minimum = kind == Slot::Kind::kMend;
    slot.opens_gang = is_minimum && (muster.staying().empty() || unit.unfinished_since);
    const bool is_urgent = (is_minimum && !muster.staying().empty()) || !pods[0]->nominee.empty();
    wishes.push_back({std::move(slot), is_urgent});
  };

  if (muster.is_loose()) {
    for (Tracked* tracked : ready) wish(Slot::Kind::kWhole, {tracked});
    return wishes;
  }
  Draft draft(muster, muster.staying(), ready);
  const Pods minimum = draft.minimum();
  if (muster.shortfall(joined(muster.staying(), minimum))) {
    hold(ready, kWaitingForPods, why_short(muster));
    return wishes;
  }
  auto [batches, others] = std::move(draft).rest();
  if (minimum.empty()) {
    for (const Pods& batch : batches) wish(Slot::Kind::kMember, batch);
    hold(others, kWaitingForPods, "the pod waits until the others of its sub-group can start");
    return wishes;
  }
  for (const Pods& batch : batches) others = joined(std::move(others), batch);
  wish(Slot::Kind::kMend, minimum, anchor ? Pods() : others);
  hold(others, kWaitingForPods, "the pod is beyond its gang's minimum, which must start first");
  return wishes;
}

/// A start that stays unfinished is undone. A gang that was whole once is left alone.
void Engine::mind_start(Unit& unit, const Muster& muster, Orders* orders) {
  if (settings_.dry_run || muster.is_loose() || is_being_bound(muster)) return;
  const PodGroup* const group = muster.group();
  if (!group || muster.staying().empty() || !muster.shortfall(muster.staying())) {
    unit.unfinished_since.reset();
    return;
  }
  if (!unit.unfinished_since && shows_unfinished_start(unit)) unit.unfinished_since = wall_time();
  if (!unit.unfinished_since) return;

  // However short its timeout, the rest of the gang is first given one try.
  const Time deadline =
      *unit.unfinished_since +
      std::max<Time>(group->timeout.value_or(settings_.gang_timeout), std::chrono::seconds(1));
  if (wall_time() < deadline) {
    tracker_.touch_at(unit, deadline);
  } else if (orders) {
    Eviction& order = orders->evictions.emplace_back(
        Eviction{.why = "only part of its gang could be bound, so the start was undone",
                 .is_undoing = true});
    for (Tracked* tracked : muster.staying()) {
      order.pods.push_back(tracked->pod.meta.uid);
      tracked->is_doomed = true;
    }
    tracker_.touch(unit);
  }
}

}  // namespace berth::kube
