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
constexpr Time kPauseAfterFailedPhase = std::chrono::seconds(2);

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
    const bool stays = tracked->takes_room() && !tracked->is_leaving();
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
  const auto wants_node = [](const Tracked* tracked) { return tracked->wants_node(); };
  if (engine.is_mending(unit)) return "Unknown";
  if (count.scheduled >= std::max(group.min_members, 1)) {
    if (count.has_room) return "Running";
    if (std::ranges::none_of(unit.pods, wants_node)) return "Completed";
  }
  if (group.status.phase == "Completed" && unit.pods.empty()) return "Completed";
  // One that has fallen below its minimum needs its controller to make pods again.
  return count.has_room || engine.is_admitted(unit) ? "Inqueue" : "";
}

}  // namespace

void Phases::on_news(std::span<Unit* const> units) {
  for (const Unit* unit : units) {
    if (unit->group && is_owned(*unit->group, settings_)) unsettled_.insert(unit->serial);
  }
  has_news_ |= !units.empty();
}

std::optional<Time> Phases::alarm() const {
  return has_news_ && has_waiting() ? std::optional(reviews_.due()) : std::nullopt;
}

void Phases::advance(Engine& engine) {
  if (alarm().value_or(Time::max()) <= wall_time()) reviews_.work([&] { review(engine); });
}

void Phases::review(Engine& engine) {
  has_news_ = false;
  std::vector<Unit*> units;
  for (const std::uint64_t serial : std::exchange(unsettled_, {})) {
    Unit* const unit = tracker_.find(serial);
    if (unit && unit->group && is_owned(*unit->group, settings_)) units.push_back(unit);
  }
  std::ranges::sort(units, {}, [&](const Unit* unit) {
    const PriorityClass* const named = priority_class_of(*unit->group, mirror_);
    return std::tuple(-std::int64_t{named ? named->value : 0}, unit->group->meta.created,
                      unit->serial);
  });

  std::set<std::string_view> closed_queues;
  for (Unit* unit : units) {
    const PodGroup& group = *unit->group;
    const Headcount count = count_heads(*unit);
    PodGroup::Status status = count.status;
    status.phase = phase_by_pods(*unit, count, engine);
    std::string why_not;
    if (status.phase == "Unknown") why_not = "some of its pods run, and the rest have no room";
    if (status.phase.empty() && closed_queues.contains(group.queue)) {
      why_not = "a group that has waited longer goes first";
    } else if (status.phase.empty()) {
      const std::optional<Blocker> blocker = engine.admit(*unit);
      if (blocker) why_not = blocker->reason;
      if (blocker && !blocker->never && wall_time() > group.meta.created + kAdmissionPatience) {
        closed_queues.insert(group.queue);
      }
    }
    if (status.phase.empty()) status.phase = why_not.empty() ? "Inqueue" : "Pending";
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
    tracker_.touch_at(*again,
                      wall_time() + (is_overtaken(reply) ? Time{} : kPauseAfterFailedPhase));
    changed_();
  };
  outlet_.client().send(phase_request(group.meta, status, why_not), answered);
}

}  // namespace berth::kube
