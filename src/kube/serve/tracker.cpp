#include "berth/kube/serve/tracker.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "berth/formats/queue_directory.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// Most updates of a pod are to a status that bears on nothing here.
auto what_matters_of(const Pod& pod) {
  return std::tie(pod.labels, pod.terms, pod.request, pod.filter, pod.rules, pod.membership,
                  pod.claims, pod.node, pod.nominated_node, pod.rank, pod.gang_started, pod.phase,
                  pod.meta.terminating, pod.meta.problem, pod.device_claims, pod.hami,
                  pod.hami_shares);
}

bool is_listed(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [&](const auto& one) { return one == name || one == kAll; });
}

}  // namespace

bool is_owned(const Unit& unit, const Settings& settings) {
  const PodGroup* const group = unit.group.get();
  return group != nullptr && group->dialect == Dialect::kVolcano && !settings.dry_run &&
         (is_listed(settings.own_queues, group->queue.empty() ? kDefaultQueue : group->queue) ||
          is_listed(settings.own_namespaces, group->meta.ns));
}

bool Tracker::is_ours(const Pod& pod) const {
  return is_listed(settings_.scheduler_names, pod.terms->scheduler);
}

void Tracker::put(Pod pod) {
  const bool ours = is_ours(pod);
  // Only a gang has any use for its pods that have ended.
  const bool is_over = pod.has_ended() && !(ours && pod.membership->gang) && !settings_.only_looks;
  if (is_over && !pods_.contains(pod.meta.uid)) return;

  const auto [place, is_new] = pods_.try_emplace(pod.meta.uid);
  Tracked& tracked = place->second;
  const bool matters =
      is_new || tracked.is_gone || what_matters_of(pod) != what_matters_of(tracked.pod);
  // berth's own nominations are known here first, and the pod only echoes them.
  if ((is_new || !ours) && tracked.nominee != pod.nominated_node) {
    tracked.nominee = pod.nominated_node;
    tracked.nominated_at = wall_time();
  }
  if (pod.has_ended()) linger(tracked);
  tracked.pod = std::move(pod);
  if (!matters) return;

  tracked.is_ours = ours;
  tracked.is_gone = is_over;
  if (is_new) tracked.is_followed = settings_.dry_run && ours && tracked.pod.wants_node();
  if (tracked.is_followed) tracked.nominee.clear();
  if (!tracked.is_followed && !tracked.pod.node.empty()) {
    tracked.assumed.clear();
    tracked.handover.reset();
  }
  note_times(tracked, is_new);
  join_unit(tracked);
  join_claims(tracked);
  refile(tracked);
}

Tracked& Tracker::put_stand_in(const Tracked& model, const std::string& node) {
  Pod pod = model.pod;
  // No real uid has a space.
  pod.meta.uid = fmt::format("stand-in {}", last_serial_);
  pod.meta.terminating = false;
  pod.node.clear();
  pod.nominated_node = node;
  pod.device_claims.clear();
  pod.phase = Pod::Phase::kPending;
  Tracked& tracked = pods_[pod.meta.uid];
  tracked.pod = std::move(pod);
  tracked.nominee = node;
  join_unit(tracked);
  refile(tracked);
  return tracked;
}

void Tracker::note_times(Tracked& tracked, bool is_new) {
  const Pod& pod = tracked.pod;
  const Time now = wall_time();
  if (is_new || tracked.seen_at == Time::max()) {
    tracked.seen_at = pod.terms->gates.empty() ? now : Time::max();
  }
  if (!pod.node.empty() && !tracked.bound_at) {
    tracked.bound_at = is_new ? pod.started.value_or(pod.meta.created) : now;
  }
  if ((pod.has_ended() || pod.meta.terminating) && !tracked.stopped_at) tracked.stopped_at = now;
}

void Tracker::erase(const std::string& uid) {
  Tracked* tracked = find(uid);
  if (!tracked) return;
  linger(*tracked);
  tracked->is_gone = true;
  refile(*tracked);
}

void Tracker::put(PodGroup group) {
  Unit& unit = unit_of(group.key());
  unit.group = std::make_unique<PodGroup>(std::move(group));
  touch(unit);
}

void Tracker::erase(const GangKey& group) {
  Unit& unit = unit_of(group);
  unit.group.reset();
  unit.told = {};
  touch(unit);
}

void Tracker::begin_term() {
  for (auto& [serial, unit] : units_) {
    unit.unfinished_since = unit.undone_at = std::nullopt;
    unit.told = {};
  }
  for (auto& [uid, tracked] : pods_) {
    tracked.told = {};
    if (tracked.is_followed) continue;
    // The last leader may have been emptying its node.
    if (settings_.defrag.enabled && tracked.pod.membership->movable &&
        tracked.pod.meta.terminating) {
      moves_.push_back(std::make_shared<Move>(Move{.movers = {uid}}));
    }
    tracked.nominee = tracked.pod.nominated_node;
    tracked.nominated_at = wall_time();
  }
}

void Tracker::assume(Tracked& tracked, std::string node) {
  // A followed pod that has to be placed again has not waited the longer for it.
  if (!tracked.is_followed || !tracked.assumed_at) {
    tracked.assumed_at = node.empty() ? std::nullopt : std::optional(wall_time());
  }
  if (node.empty()) tracked.handover.reset();
  tracked.assumed = std::move(node);
  refile(tracked);
}

Unit& Tracker::new_unit(const std::optional<GangKey>& gang) {
  ++last_serial_;
  return units_.emplace_hint(units_.end(), last_serial_, Unit{last_serial_, gang})->second;
}

Unit& Tracker::unit_of(const GangKey& gang) {
  Unit*& unit = gangs_[gang];
  if (!unit) unit = &new_unit(gang);
  return *unit;
}

void Tracker::join_unit(Tracked& tracked) {
  static const std::optional<GangKey> alone;
  const std::optional<GangKey>& gang = tracked.is_ours ? tracked.pod.membership->gang : alone;
  if (tracked.unit) {
    if (tracked.unit->gang == gang) return;
    std::erase(tracked.unit->pods, &tracked);
    touch(*tracked.unit);
  }
  tracked.unit = gang ? &unit_of(*gang) : &new_unit(gang);
  tracked.unit->pods.push_back(&tracked);
}

void Tracker::refile(Tracked& tracked) {
  touch(*tracked.unit);
  const std::string_view node = tracked.takes_room() ? tracked.node() : std::string_view();
  if (node == tracked.filed_) return;
  if (const auto old = on_node_.find(tracked.filed_); old != on_node_.end()) {
    std::erase(old->second, &tracked);
    if (old->second.empty()) on_node_.erase(old);
  }
  tracked.filed_ = node;
  if (!node.empty()) on_node_[tracked.filed_].push_back(&tracked);
  for (TrackedClaim* claim : tracked.claims) {
    if (!claim) continue;
    // Otherwise that is for the writer of claims, who knows whether one may yet land.
    if (settings_.dry_run) drop_unused_plan(*claim);
    touch_claim(*claim);
  }
}

Tracked* Tracker::find(const std::string& uid) {
  const auto found = pods_.find(uid);
  return found == pods_.end() || found->second.is_gone ? nullptr : &found->second;
}

Unit* Tracker::find(std::uint64_t serial) {
  const auto found = units_.find(serial);
  return found == units_.end() ? nullptr : &found->second;
}

std::span<Tracked* const> Tracker::on_node(const std::string& node) const {
  const auto found = on_node_.find(node);
  return found == on_node_.end() ? std::span<Tracked* const>() : found->second;
}

std::optional<std::string_view> Tracker::lack_of(const Tracked& tracked, const Node& node) const {
  const Amounts& request = *tracked.pod.request;
  Amounts used = request;
  for (auto& [resource, amount] : used.entries) {
    amount = 0;
    for (const Tracked* other : on_node(node.meta.name)) {
      if (other != &tracked) amount += other->pod.request->of(resource);
    }
  }
  return lacking(request, node.allocatable, used);
}

void Tracker::touch_if(absl::FunctionRef<bool(const Tracked&)> test) {
  for (const auto& [uid, tracked] : pods_) {
    if (test(tracked)) touch(*tracked.unit);
  }
}

void Tracker::touch_all() {
  for (const auto& [serial, unit] : units_) changed_.insert(changed_.end(), serial);
  claims_.touch_all();
}

std::optional<Time> Tracker::alarm() const {
  if (has_changes()) return Time{};
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

std::vector<Unit*> Tracker::take_changed() {
  end_lingering();
  for (const Time now = wall_time(); !alarms_.empty() && alarms_.begin()->first <= now;) {
    changed_.insert(alarms_.extract(alarms_.begin()).value().second);
  }
  std::vector<Unit*> units;
  for (const std::uint64_t serial : std::exchange(changed_, {})) {
    if (const auto found = units_.find(serial); found != units_.end())
      units.push_back(&found->second);
  }
  return units;
}

void Tracker::sweep(std::span<Unit* const> units) {
  for (Unit* unit : units) {
    std::erase_if(unit->pods, [&](Tracked* tracked) {
      if (!tracked->is_gone || tracked->lingers_until) return false;
      leave_claims(*tracked);
      pods_.erase(pods_.find(tracked->pod.meta.uid));
      return true;
    });
    const auto waits = [](const Tracked* it) { return it->waits() || it->is_delayed(); };
    if (std::ranges::any_of(unit->pods, waits)) {
      waiting_.insert(unit->serial);
    } else {
      waiting_.erase(unit->serial);
    }
    if (!unit->pods.empty() || unit->group) continue;
    if (unit->gang) gangs_.erase(*unit->gang);
    units_.erase(units_.find(unit->serial));
  }
}

}  // namespace berth::kube
