#include "berth/kube/serve/phases.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/serve/engine.hpp"

namespace berth::kube {
namespace {

/// Smaller groups may pass one that its queue's cap keeps out, until it is so old.
constexpr Time kAdmissionPatience = std::chrono::minutes(10);

struct Headcount {
  PodGroup::Status status{};
  /// Bound and not leaving, or finished.
  int scheduled = 0;
  bool has_room = false;
  bool is_starting = false;
};

Headcount count_heads(const Unit& unit) {
  Headcount count;
  for (const Tracked* tracked : unit.pods) {
    const Pod& pod = tracked->pod;
    const bool stays = tracked->stays();
    count.status.running += stays && pod.phase == Pod::Phase::kRunning ? 1 : 0;
    count.status.succeeded += pod.phase == Pod::Phase::kSucceeded ? 1 : 0;
    count.status.failed += pod.phase == Pod::Phase::kFailed ? 1 : 0;
    count.scheduled += (stays && !pod.node.empty()) || pod.has_ended() ? 1 : 0;
    count.has_room |= stays;
    count.is_starting |= stays && pod.node.empty();
  }
  return count;
}

/// Empty for a group that is to be admitted.
std::string phase_by_pods(const Unit& unit, const Headcount& count, const Engine& engine) {
  const PodGroup& group = *unit.group;
  if (engine.is_mending(unit)) return "Unknown";
  if (count.scheduled >= std::max(group.min_members, 1)) {
    if (count.has_room) return "Running";
    if (std::ranges::none_of(unit.pods, &Tracked::wants_node)) return "Completed";
  }
  if (group.status.phase == "Completed" && std::ranges::none_of(unit.pods, &Tracked::is_live)) {
    return "Completed";
  }
  // One that has fallen below its minimum needs its controller to make pods again.
  return count.has_room || engine.is_admitted(unit) ? "Inqueue" : "";
}

/// Says why not. A queue is closed to the rest once a group that has run out of patience stays out.
std::string try_to_admit(const Unit& unit, Engine& engine, std::set<std::string_view>& closed) {
  const PodGroup& group = *unit.group;
  if (closed.contains(group.queue)) return "a group that has waited longer goes first";
  const std::optional<Blocker> blocker = engine.admit(unit);
  if (!blocker) return "";
  if (!blocker->never && wall_time() > group.meta.created + kAdmissionPatience) {
    closed.insert(group.queue);
  }
  return blocker->reason;
}

}  // namespace

void Phases::on_news(std::span<Unit* const> units) {
  for (const Unit* unit : units) {
    if (is_owned(*unit, settings_)) unsettled_.insert(unit->serial);
  }
  has_news_ |= !units.empty();
}

std::optional<Time> Phases::alarm() const {
  return has_news_ && has_waiting() ? std::optional(reviews_.due()) : std::nullopt;
}

void Phases::advance(Engine& engine) {
  if (alarm().value_or(Time::max()) <= wall_time()) reviews_.work([&] { review(engine); });
}

/// In the order in which they are let in.
std::vector<Unit*> Phases::take_unsettled() {
  std::vector<Unit*> units;
  for (const std::uint64_t serial : std::exchange(unsettled_, {})) {
    units.push_back(tracker_.find(serial));
  }
  std::erase_if(units, [&](const Unit* unit) { return !unit || !is_owned(*unit, settings_); });
  std::ranges::sort(units, {}, [&](const Unit* unit) {
    const PriorityClass* const named = priority_class_of(*unit->group, mirror_);
    return std::tuple(-std::int64_t{named ? named->value : 0}, unit->group->meta.created,
                      unit->serial);
  });
  return units;
}

void Phases::review(Engine& engine) {
  has_news_ = false;
  std::set<std::string_view> closed_queues;
  for (Unit* unit : take_unsettled()) {
    const Headcount count = count_heads(*unit);
    PodGroup::Status status = count.status;
    status.phase = phase_by_pods(*unit, count, engine);
    std::string why_not;
    if (status.phase == "Unknown") why_not = "some of its pods run, and the rest have no room";
    if (status.phase.empty()) {
      why_not = try_to_admit(*unit, engine, closed_queues);
      status.phase = why_not.empty() ? "Inqueue" : "Pending";
    }
    if (status.phase == "Pending") unsettled_.insert(unit->serial);
    if (!count.is_starting) write(*unit, status, why_not);
  }
}

void Phases::write(Unit& unit, const PodGroup::Status& status, const std::string& why_not) {
  const PodGroup& group = *unit.group;
  // When the last write is seen, that is news of the unit.
  if (unit.told.version == group.meta.version) return;
  if (status == group.status && why_not == unit.told.message) return;
  unit.told = {group.meta.version, why_not};
  const auto answered = [this, serial = unit.serial](const Reply& reply) {
    Unit* const again = tracker_.find(serial);
    if (reply.is_done() || !again) return;
    if (!is_overtaken(reply)) outlet_.troubled(reply);
    again->told = {};
    tracker_.touch_at(*again, wall_time() + pause_after(reply));
    changed_();
  };
  outlet_.client().send(phase_request(group.meta, status, why_not), answered);
}

}  // namespace berth::kube
