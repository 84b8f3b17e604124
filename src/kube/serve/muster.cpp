#include "berth/kube/serve/muster.hpp"

#include <algorithm>
#include <array>
#include <limits>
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

/// The tasks take turns, so that a minimum that is less than the whole gang has some of each. The
/// length puts worker-10 after worker-9.
auto rank_order_of(const Tracked* tracked) {
  const Pod& pod = tracked->pod;
  return std::tuple(pod.rank.value_or(std::numeric_limits<int>::max()), pod.meta.created,
                    pod.meta.name.size(), std::string_view(pod.meta.name));
}

}  // namespace

std::optional<std::int32_t> priority_of(const PodGroup& group, const Mirror& mirror) {
  const auto named = mirror.priorities.find(group.priority_class);
  return named == mirror.priorities.end() ? std::nullopt : std::optional(named->second.value);
}

Muster::Muster(const Unit& unit, const Terrain& terrain, const Mirror& mirror)
    : unit_(unit), terrain_(terrain), mirror_(mirror) {
  if (unit.gang) find_group();
  for (Tracked* tracked : unit.pods) {
    if (!tracked->is_gone && tracked->pod.phase == Pod::Phase::kSucceeded) {
      succeeded_.push_back(tracked);
    }
    if (tracked->takes_room() && !tracked->is_leaving()) staying_.push_back(tracked);
    if (!tracked->wants_node() || !tracked->pod.terms->gates.empty()) continue;
    if (std::optional<Standing> hold = hold_on(*tracked)) {
      held_.push_back(*std::move(hold));
    } else {
      ready_.push_back(tracked);
    }
  }
  std::ranges::sort(staying_, {}, rank_order_of);
  std::ranges::sort(ready_, {}, rank_order_of);
}

void Muster::find_group() {
  bool has_near_parts = false;
  for (const Tracked* tracked : unit_.pods) {
    if (!tracked->is_live() || !tracked->pod.meta.problem.empty()) continue;
    const Membership& member = *tracked->pod.membership;
    if (!group()) implied_ = implied_group(tracked->pod);
    if (nearness_ == Nearness{}) nearness_ = member.nearness;
    has_near_parts |= member.task_nearness != Nearness{} || member.slice_size > 0;
  }
  const PodGroup* const gang = group();
  if (gang && gang->nearness != Nearness{}) nearness_ = gang->nearness;
  is_loose_ = gang != nullptr && gang->min_members <= 1 && gang->task_minima.empty() &&
              gang->sub_groups.empty() && nearness_ == Nearness{} && !has_near_parts;
}

std::string_view Muster::queue_name(const Tracked& tracked) const {
  const PodGroup* const gang = group();
  return gang && !gang->queue.empty() ? gang->queue : tracked.pod.membership->queue;
}

std::optional<Standing> Muster::hold_on(Tracked& tracked) const {
  const Pod& pod = tracked.pod;
  if (auto why = pod.hold()) return Standing(&tracked, kRefused, *std::move(why));
  if (const std::optional<GangKey>& gang = unit_.gang) {
    const PodGroup* const object = group();
    if (!object) {
      return Standing(
          &tracked, kWaitingForPods,
          fmt::format("the pod waits for its PodGroup {}, which does not exist", echo(gang->name)));
    }
    if (!object->meta.problem.empty()) {
      return Standing(&tracked, kRefused,
                      fmt::format("PodGroup {}: {}", echo(gang->name), object->meta.problem));
    }
  }
  if (auto why = terrain_.queue_refusal(queue_name(tracked), *pod.request)) {
    return Standing(&tracked, kRefused, *std::move(why));
  }
  if (tracked.rests_until > wall_time()) return Standing(&tracked, kBindFailed, tracked.failure);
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

Submission Muster::submission(std::span<Tracked* const> pods) const {
  const Pod& first = pods.front()->pod;
  Submission job{.priority = first.terms->priority,
                 .queue = queue_of(*pods.front()),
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
  if (const PodGroup* const object = unit_.group.get()) {
    job.priority = priority_of(*object, mirror_).value_or(job.priority);
    // A gang whose pods are made again keeps its place in line.
    if (!is_loose_) job.since = std::min(job.since, std::optional(object->meta.created));
  }
  return job;
}

}  // namespace berth::kube
