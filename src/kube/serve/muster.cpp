#include "berth/kube/serve/muster.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/kube/objects/volume_filter.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// Their pods run until someone stops them.
constexpr auto kServiceKinds =
    std::to_array<std::string_view>({"DaemonSet", "ReplicaSet", "StatefulSet"});

/// Its controller reads a gang's size from the pod's owner, and only then marks the pod. It takes
/// milliseconds, unless it has a backlog or does not run.
constexpr Time kPatienceForVolcano = std::chrono::seconds(30);

/// The tasks take turns, so that a minimum that is less than the whole gang has some of each. The
/// length puts worker-10 after worker-9.
auto rank_order_of(const Tracked* tracked) {
  const Pod& pod = tracked->pod;
  return std::tuple(pod.rank.value_or(std::numeric_limits<int>::max()), pod.meta.created,
                    pod.meta.name.size(), std::string_view(pod.meta.name));
}

}  // namespace

const PriorityClass* priority_class_of(const PodGroup& group, const Mirror& mirror) {
  const auto named = mirror.priorities.find(group.priority_class);
  return named == mirror.priorities.end() ? nullptr : &named->second;
}

Muster::Muster(const Unit& unit, Translator& translator)
    : unit_(unit),
      terrain_(translator.terrain()),
      mirror_(translator.mirror()),
      outfitter_(translator.outfitter()) {
  if (unit.gang) find_group();
  for (Tracked* tracked : unit.pods) {
    if (tracked->stays()) staying_.push_back(tracked);
    if (!tracked->wants_node() || !tracked->pod.terms->gates.empty()) continue;
    if (std::optional<Standing> hold = hold_on(*tracked)) {
      held_.push_back(*std::move(hold));
    } else {
      ready_.push_back(tracked);
    }
  }
  std::ranges::sort(staying_, {}, rank_order_of);
  std::ranges::sort(ready_, {}, rank_order_of);
  if (unit.gang) find_succeeded();
}

/// An evicted pod may exit with success. And a gang of berth's own dialect may have the name of an
/// earlier run, whose pods had other owners and had started before any of this one's were made.
void Muster::find_succeeded() {
  std::set<std::string_view> owners;
  Time first_made = Time::max();
  for (const Tracked* tracked : unit_.pods) {
    if (!tracked->is_live()) continue;
    owners.insert(tracked->pod.terms->controller.uid);
    first_made = std::min(first_made, tracked->pod.meta.created);
  }
  owners.erase("");
  const bool may_recur = unit_.gang && unit_.gang->dialect == Dialect::kBerth;
  std::ranges::copy_if(unit_.pods, std::back_inserter(succeeded_), [&](const Tracked* tracked) {
    const Pod& pod = tracked->pod;
    return pod.phase == Pod::Phase::kSucceeded && !tracked->is_gone && !tracked->is_leaving() &&
           (!may_recur || owners.contains(pod.terms->controller.uid) ||
            first_made < tracked->bound_at.value_or(pod.meta.created));
  });
}

void Muster::find_group() {
  bool has_near_parts = false;
  for (const Tracked* tracked : unit_.pods) {
    if (!tracked->is_live() || !tracked->pod.meta.problem.empty()) continue;
    const Membership& member = *tracked->pod.membership;
    if (member.size > (implied_ ? implied_->min_members : 0))
      implied_ = implied_group(tracked->pod);
    if (nearness_ == Nearness{}) nearness_ = member.nearness;
    has_near_parts |= member.task_nearness != Nearness{} || member.slice_size > 0;
  }
  const PodGroup* const gang = group();
  if (gang != nullptr && gang->nearness != Nearness{}) nearness_ = gang->nearness;
  asks_nearness_ =
      nearness_ != Nearness{} || has_near_parts || (gang != nullptr && !gang->sub_groups.empty());
  is_loose_ =
      gang != nullptr && gang->min_members <= 1 && gang->task_minima.empty() && !asks_nearness_;
}

std::string_view Muster::queue_name(const Tracked& tracked) const {
  const PodGroup* const gang = group();
  return gang != nullptr && !gang->queue.empty() ? gang->queue : tracked.pod.membership->queue;
}

bool Muster::is_held_until(Time time) {
  if (time <= wall_time()) return false;
  alarm_ = std::min(alarm_.value_or(time), time);
  return true;
}

std::optional<Standing> Muster::hold_on(Tracked& tracked) {
  const Pod& pod = tracked.pod;
  if (auto why = pod.hold()) return Standing(&tracked, kPodRefused, *std::move(why));
  if (const std::optional<GangKey>& gang = unit_.gang) {
    const PodGroup* const object = group();
    if (!object) {
      return Standing(
          &tracked, kWaitingForPods,
          fmt::format("the pod waits for its PodGroup {}, which does not exist", echo(gang->name)));
    }
    if (!object->meta.problem.empty()) {
      return Standing(&tracked, kPodRefused,
                      fmt::format("PodGroup {}: {}", echo(gang->name), object->meta.problem));
    }
  } else if (pod.terms->scheduler == "volcano" && !pod.terms->controller.uid.empty() &&
             is_held_until(tracked.seen_at + kPatienceForVolcano)) {
    return Standing(&tracked, kWaitingForPods,
                    "the pod waits for Volcano's controller to give it a PodGroup");
  }
  if (auto why = terrain_.queue_refusal(queue_name(tracked), *pod.request)) {
    return Standing(&tracked, kPodRefused, *std::move(why));
  }
  for (const auto& [resource, amount] : pod.request->entries) {
    if (terrain_.words().offered.contains(resource)) continue;
    return Standing(&tracked, kUnschedulable,
                    terrain_.words().offered.empty()
                        ? "berth's pool has no nodes"
                        : fmt::format("no node in berth's pool has any {}", resource));
  }
  if (is_held_until(tracked.rests_until)) return Standing(&tracked, kBindFailed, tracked.failure);
  if (auto verdict = outfitter_.hold(tracked)) {
    return Standing(&tracked, verdict->reason, std::move(verdict->message));
  }
  if (pod.claims.empty()) return std::nullopt;
  if (auto why = VolumeFilter(pod, mirror_.storage).hold()) {
    return Standing(&tracked, kWaitingForVolumes, *std::move(why));
  }
  return std::nullopt;
}

std::optional<std::string> Muster::shortfall(std::span<Tracked* const> pods) const {
  const PodGroup* const gang = group();
  if (!gang) return std::nullopt;
  std::vector<const Pod*> members;
  members.reserve(pods.size() + succeeded_.size());
  for (const Tracked* tracked : pods) members.push_back(&tracked->pod);
  for (const Tracked* tracked : succeeded_) members.push_back(&tracked->pod);
  return gang->shortfall(members);
}

Submission terms_of(std::span<Tracked* const> pods, const PodGroup* object, const Mirror& mirror) {
  const Pod& first = pods.front()->pod;
  Submission job{.priority = first.terms->priority,
                 .time_limit = first.terms->time_limit,
                 .service = std::ranges::count(kServiceKinds, first.terms->controller.kind) > 0,
                 .movable = false,
                 .preemptible = false,
                 .since = first.meta.created};
  for (const Tracked* tracked : pods) {
    const PodTerms& terms = *tracked->pod.terms;
    job.priority = std::max(job.priority, terms.priority);
    job.time_limit = job.time_limit && terms.time_limit ? std::max(job.time_limit, terms.time_limit)
                                                        : std::nullopt;
    job.since = std::min(job.since, std::optional(tracked->pod.meta.created));
    job.preempts = job.preempts && terms.may_preempt;
  }
  if (const PriorityClass* const named = object ? priority_class_of(*object, mirror) : nullptr) {
    job.priority = named->value;
    job.preempts = job.preempts && named->may_preempt;
  }
  return job;
}

Submission Muster::submission(std::span<Tracked* const> pods) const {
  const PodGroup* const object = unit_.group.get();
  Submission job = terms_of(pods, object, mirror_);
  job.queue = queue_of(*pods.front());
  // A gang whose pods are made again keeps its place in line.
  if (object && !is_loose_) job.since = std::min(job.since, std::optional(object->meta.created));
  return job;
}

}  // namespace berth::kube
