// What the engine can say of those that wait: pods, and groups that have none yet.

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/queue_directory.hpp"
#include "berth/kube/serve/engine.hpp"

namespace berth::kube {
namespace {

std::string_view reason_for(const Blocker& blocker) {
  switch (blocker.cause) {
    case Blocker::Cause::kRoom:
      return kUnschedulable;
    case Blocker::Cause::kOtherJobs:
      return kWaitingForPods;
    case Blocker::Cause::kQuota:
      return kOverQuota;
    case Blocker::Cause::kOrder:
      break;
  }
  return kWaitingItsTurn;
}

}  // namespace

bool is_owned(const PodGroup& group, const Settings& settings) {
  return group.dialect == Dialect::kVolcano && !settings.dry_run &&
         (is_listed(settings.own_queues, group.queue.empty() ? kDefaultQueue : group.queue) ||
          is_listed(settings.own_namespaces, group.meta.ns));
}

Verdict Engine::verdict_on(JobId id) {
  const Slot& slot = slots_[id];
  Blocker blocker = scheduler_.blocker(id);
  if (terrain_.cluster().nodes.empty()) blocker.reason = "there are no nodes";
  if (blocker.reason.empty()) blocker.reason = "there is room, but other jobs go first";
  std::string message =
      slot.workers.size() == 1
          ? std::string("the pod cannot start")
          : fmt::format("the gang's {} pods cannot start together", slot.workers.size());
  message += (blocker.never ? ", even on an idle cluster: " : " yet: ") + blocker.reason;
  if (blocker.more_nodes_would_help()) {
    const Pod& pod = slot.workers.front().tracked->pod;
    if (const std::string refusals = translator_.refusals(pod); !refusals.empty()) {
      message += fmt::format(". Ruled out for {}: {}", pod.meta.name, refusals);
    }
  }
  return {std::string(reason_for(blocker)), std::move(message)};
}

std::vector<Standing> Engine::standings(const Unit& unit) {
  const auto found = cases_.find(unit.serial);
  if (found == cases_.end()) return {};
  std::vector<Standing> all = found->second.held;
  if (!nominated_.contains(unit.serial)) {
    for (const Standing& standing : all) standing.tracked->nominee.clear();
  }
  for (const JobId id : found->second.jobs) {
    if (slots_[id].state != Slot::State::kWaiting) continue;
    const auto [reason, message] = verdict_on(id);
    for (Tracked* tracked : slots_[id].pods()) {
      if (placer_.promised(id).empty()) tracked->nominee.clear();
      all.emplace_back(tracked, reason, message);
    }
  }
  return all;
}

bool Engine::is_mending(const Unit& unit) const {
  return std::ranges::any_of(jobs_of(unit),
                             [&](JobId id) { return slots_[id].kind == Slot::Kind::kMend; });
}

Quota Engine::minimum_of(const PodGroup& group) const {
  return to_quota(group.min_resources, settings_.gpu_resource);
}

std::optional<Blocker> Engine::admit(const Unit& unit) {
  const PodGroup& group = *unit.group;
  std::optional<std::string> refusal = terrain_.queue_refusal(group.queue, group.min_resources);
  if (!group.meta.problem.empty()) refusal = group.meta.problem;
  if (refusal) return Blocker{true, *std::move(refusal), Blocker::Cause::kQuota};
  auto blocker = scheduler_.admission_blocker(terrain_.queue(group.queue), minimum_of(group));
  if (!blocker) hold_admission(unit);
  return blocker;
}

bool Engine::is_admitted(const Unit& unit) const {
  const auto found = cases_.find(unit.serial);
  return found != cases_.end() && found->second.admission;
}

void Engine::hold_admission(const Unit& unit) {
  std::optional<JobId>& id = cases_[unit.serial].admission;
  if (!id) id = open({});
  scheduler_.admit(*id, terrain_.queue(unit.group->queue), minimum_of(*unit.group));
}

/// A group counts as admitted from when it is let in, by whichever leader, until its pods do.
void Engine::mind_admission(const Unit& unit, const Muster& muster) {
  const PodGroup* const group = unit.group.get();
  const bool awaits_pods = group != nullptr && is_owned(*group, settings_) &&
                           muster.staying().empty() && group->status.phase != "Completed";
  if (awaits_pods && (group->status.phase == "Inqueue" || is_admitted(unit))) {
    hold_admission(unit);
  } else if (is_admitted(unit)) {
    close(std::exchange(cases_[unit.serial].admission, {}).value_or(JobId{}));
  }
}

}  // namespace berth::kube
