#pragma once

// The requests that berth makes about pods and their groups.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/kube/client/request.hpp"
#include "berth/kube/objects/pod_group.hpp"

namespace berth::kube {

using Annotations = std::vector<std::pair<std::string, std::string>>;

/// The UUIDs of the GPUs that berth chose for a pod, in ring order, with commas between.
inline constexpr std::string_view kGpuRing = "berth/gpu-ring";

/// The server copies the annotations to the pod.
Request bind_request(const Meta& pod, const std::string& node, const Annotations& annotations,
                     Time timeout);

/// Sets HAMi's lock on a node that is still at that version. An empty one takes it off.
Request lock_request(const std::string& node, const std::string& version, const std::string& lock);

/// As fresh as etcd.
Request read_request(const Meta& pod);

/// The server holds it to disruption budgets, and gives the pod the condition DisruptionTarget.
Request eviction_request(const Meta& pod);

/// These three fail if the object has changed, so that a verdict never lands on a bound pod.
Request verdict_request(const Pod& pod, const Verdict& verdict, const std::string& nominee);
Request gang_started_request(const Meta& pod, bool is_whole);
/// `why_not` is empty for a group that is scheduled, or admitted.
Request phase_request(const Meta& group, const PodGroup::Status& status,
                      const std::string& why_not);

struct EventKind {
  std::string_view type{};
  std::string_view reason{};
  std::string_view action{};
};

/// The first three are as kube-scheduler has them.
inline constexpr EventKind kScheduled{"Normal", "Scheduled", "Binding"};
inline constexpr EventKind kFailedScheduling{"Warning", "FailedScheduling", "Scheduling"};
inline constexpr EventKind kPreempted{"Normal", "Preempted", "Preempting"};
inline constexpr EventKind kMoved{"Normal", "Moved", "Evicting"};
inline constexpr EventKind kStartUndone{"Warning", "StartUndone", "Evicting"};

Request event_request(const Meta& pod, const EventKind& kind, std::string_view note,
                      std::string_view reporter);

}  // namespace berth::kube
