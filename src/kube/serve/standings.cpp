// What the engine can say of those that wait: pods, and groups that have none yet.

#include <algorithm>

#include <fmt/format.h>

#include "berth/kube/objects/volume_filter.hpp"
#include "berth/kube/serve/engine.hpp"
#include "berth/model/text.hpp"

namespace berth::kube {
namespace {

/// A message has room for the nodes that so many may not use.
constexpr std::size_t kMostKindsOfPod = 2;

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

/// The engine takes such a claim for anti-affinity, which more nodes might get round.
std::optional<std::string> Engine::claim_in_use(const Slot& slot) const {
  for (const Tracked* tracked : slot.pods()) {
    for (const Attachment& wanted : attachments(tracked->pod, mirror_.storage)) {
      const auto uses_it = [&](const Tracked* other) {
        return other->takes_room() && other->pod.meta.ns == tracked->pod.meta.ns &&
               std::ranges::count(attachments(other->pod, mirror_.storage), wanted) > 0;
      };
      const auto has_user = [&](const auto& entry) {
        return std::ranges::any_of(entry.second.pods, uses_it);
      };
      if (wanted.exclusive && std::ranges::any_of(tracker_.units(), has_user)) return wanted.claim;
    }
  }
  return std::nullopt;
}

/// Of the first few kinds of pod for which any node is ruled out.
std::string Engine::refusals_of(const Slot& slot) {
  std::string text;
  std::set<const NodeFilter*> filters;
  std::set<std::string> told;
  for (const Tracked* tracked : slot.pods()) {
    const Pod& pod = tracked->pod;
    if (told.size() == kMostKindsOfPod) break;
    if (!filters.insert(pod.filter.get()).second) continue;
    const std::string refusals = translator_.refusals(*tracked);
    if (refusals.empty() || !told.insert(refusals).second) continue;
    text += slot.workers.size() == 1
                ? fmt::format(". Ruled out: {}", refusals)
                : fmt::format(". Ruled out for its pod {}: {}", pod.meta.name, refusals);
  }
  if (slot.is_confined) text += ". It must keep to the network domain where its gang runs";
  return text;
}

Verdict Engine::verdict_on(JobId id) {
  const Slot& slot = slots_[id];
  if (has_room_held(*slot.unit, slot.pods())) {
    return {std::string(kWaitingItsTurn), std::string(kOthersMakeWay)};
  }
  Blocker blocker = scheduler_.blocker(id);
  if (const auto claim = blocker.more_nodes_would_help() ? claim_in_use(slot) : std::nullopt) {
    return {std::string(kWaitingForVolumes),
            fmt::format("the volume claim {} is ReadWriteOncePod, and another pod has it", *claim)};
  }
  if (blocker.more_nodes_would_help() && !rations_of(*slot.unit).empty()) {
    return {std::string(kWaitingForVolumes),
            "the nodes that have room for the gang have too few free volumes for its claims"};
  }
  if (blocker.reason.empty()) blocker.reason = "there is room, but other jobs go first";

  std::int64_t gpus = 0;
  for (const Tracked* tracked : slot.pods()) gpus += translator_.gpus_asked(*tracked);
  const std::string size = gpus == 0 ? "" : fmt::format(" ({})", counted(gpus, "GPU"));
  std::string message =
      slot.workers.size() == 1
          ? fmt::format("the pod{} cannot start", size)
          : fmt::format("the gang's {} pods{} cannot start together", slot.workers.size(), size);
  message += (blocker.never ? ", even on an idle cluster: " : " yet: ") + blocker.reason;
  if (blocker.more_nodes_would_help()) {
    message += refusals_of(slot);
    if (!blocker.never && slot.submission.preempts && !mirror_.budgets.empty()) {
      message += ". No pod is evicted beyond its disruption budget";
    }
  }
  return {std::string(reason_for(blocker)), std::move(message)};
}

std::vector<Standing> Engine::standings(const Unit& unit) {
  std::vector<Standing> all;
  for (Tracked* tracked : unit.pods) {
    if (tracked->is_delayed())
      all.emplace_back(tracked, tracked->delay.reason, tracked->delay.message);
  }
  const auto found = cases_.find(unit.serial);
  if (found == cases_.end()) return all;
  std::ranges::copy(found->second.held, std::back_inserter(all));
  if (!nominated_.contains(unit.serial)) {
    for (const Standing& standing : all) standing.tracked->nominee.clear();
  }
  for (const JobId id : found->second.jobs) {
    if (slots_[id].state != Slot::State::kWaiting) continue;
    const auto [reason, message] = verdict_on(id);
    for (Tracked* tracked : slots_[id].pods()) {
      if (placer_.promised(id).empty() && !nominated_.contains(unit.serial))
        tracked->nominee.clear();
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
  const bool awaits_pods =
      is_owned(unit, settings_) && muster.staying().empty() && group->status.phase != "Completed";
  if (awaits_pods && (group->status.phase == "Inqueue" || is_admitted(unit))) {
    hold_admission(unit);
  } else if (is_admitted(unit)) {
    close(std::exchange(cases_[unit.serial].admission, {}).value_or(JobId{}));
  }
}

}  // namespace berth::kube
