#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/hami.hpp"
#include "berth/kube/objects/membership.hpp"
#include "berth/kube/objects/node_filter.hpp"
#include "berth/kube/objects/pod_rules.hpp"
#include "berth/kube/objects/shared.hpp"

namespace berth::kube {

/// A condition of berth's own. See serve/start_mark.hpp.
inline constexpr std::string_view kGangStarted = "berth/GangStarted";

/// Who schedules a pod, and how much it matters.
struct PodTerms {
  std::string scheduler = "default-scheduler";
  std::int32_t priority = 0;
  std::string priority_class{};
  bool may_preempt = true;
  /// `activeDeadlineSeconds`.
  std::optional<Time> time_limit{};
  std::vector<std::string> gates{};
  /// Empty if it has none, and would not come back.
  Controller controller{};

  auto operator<=>(const PodTerms&) const = default;
};

struct ClaimUse {
  /// Of a PersistentVolumeClaim in the pod's namespace.
  std::string name{};
  /// It is made for the pod, and counts only if the pod owns it.
  bool ephemeral = false;

  bool operator==(const ClaimUse&) const = default;
};

/// One of `spec.resourceClaims`.
struct DeviceClaimUse {
  /// Of a ResourceClaim in the pod's namespace. Empty until one has been made from its template.
  std::string name{};
  /// Empty if the pod names the claim itself. Otherwise it counts only if the pod owns it.
  std::string template_name{};

  bool operator==(const DeviceClaimUse&) const = default;
};

/// What was last said of a pod that could not be scheduled.
struct Verdict {
  std::string reason{};
  std::string message{};

  auto operator<=>(const Verdict&) const = default;
};

/// It holds no environment value, command or image. What the pods of one template have in common
/// is shared.
struct Pod {
  enum class Phase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed };

  Meta meta{};
  Shared<LabelSet> labels{};
  /// See `lasting_annotations`.
  Shared<LabelSet> annotations{};
  Shared<PodTerms> terms{};
  Shared<Amounts> request{};
  Shared<NodeFilter> filter{};
  Shared<PodRules> rules{};
  Shared<Membership> membership{};
  /// Its `PodScheduled` condition while that is false. Otherwise empty.
  Shared<Verdict> verdict{};
  std::vector<ClaimUse> claims{};
  /// Each claim once, and without those that the pod's status says it does not need.
  std::vector<DeviceClaimUse> device_claims{};
  Shared<HamiRequest> hami{};
  /// What a scheduler has given it under HAMi. Empty until it is bound, and it may shrink once
  /// the pod runs. See `read_hami_shares`.
  std::vector<HamiShare> hami_shares{};
  /// Empty until it is bound.
  std::string node{};
  /// Empty once it is bound.
  std::string nominated_node{};
  /// Since 1970.
  std::optional<Time> started{};
  /// When it was bound, and once it has ended, when its last container did. A pod need not say.
  std::optional<Time> scheduled{};
  std::optional<Time> finished{};
  std::optional<int> rank{};
  /// Its condition `kGangStarted`, if it has one.
  std::optional<bool> gang_started{};
  Phase phase = Phase::kPending;

  bool has_ended() const { return phase == Phase::kSucceeded || phase == Phase::kFailed; }
  /// Whoever scheduled it, and even while it terminates.
  bool takes_room() const { return !node.empty() && !has_ended(); }
  bool wants_node() const { return node.empty() && !has_ended() && !meta.terminating; }
  /// Why it may go on no node, however empty: a gate, or its `meta.problem`.
  std::optional<std::string> hold() const;
};

struct PodPools {
  Pool<LabelSet> labels;
  Pool<PodTerms> terms;
  Pool<Amounts> requests;
  Pool<NodeFilter> filters;
  Pool<PodRules> rules;
  Pool<Membership> memberships;
  Pool<Verdict> verdicts;
  Pool<HamiRequest> hami;
};

void read_object(const Json& json, Pod& pod, PodPools& pools);

}  // namespace berth::kube
