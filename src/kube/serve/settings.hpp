#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/amounts.hpp"
#include "berth/kube/objects/hami.hpp"
#include "berth/model/queues.hpp"

namespace berth {
struct OrderInfo;
struct PolicyInfo;
}  // namespace berth

namespace berth::kube {

/// Stands for every name in a list of them.
inline constexpr std::string_view kAll = "*";

struct Settings {
  /// Neither is null.
  const PolicyInfo* policy = nullptr;
  const OrderInfo* order = nullptr;
  /// The pods of these schedulers are berth's to place. It may hold `kAll` in a dry run.
  std::vector<std::string> scheduler_names{"berth"};
  /// The nodes that berth may use.
  Selector pool{};
  std::string gpu_resource{kNvidiaGpu};
  /// Node labels, the narrowest first. Without any, HyperNodes give the tiers, or else cliques do.
  std::vector<std::string> tiers{};
  /// Without these, Volcano's Queues if it is installed, and otherwise a queue for any name.
  std::optional<Queues> queues{};
  Preemption preemption{};
  Defrag defrag{};
  /// Whether HAMi's plugin expects slots for init containers, as from 2.9 on.
  bool hami_init_slots = true;
  /// berth writes the phase of the Volcano PodGroups that are in either. They may hold `kAll`.
  std::vector<std::string> own_queues{};
  std::vector<std::string> own_namespaces{};

  /// A gang that is left partly bound for so long is undone. This is scheduler-plugins' default.
  Time gang_timeout = std::chrono::minutes(1);
  /// The API server is told to give a bind up after so long.
  std::chrono::seconds bind_timeout{30};

  /// It writes nothing, so it neither elects a leader nor preempts.
  bool dry_run = false;
  /// It places nothing, as when recording. Pods that have ended are kept until they are deleted,
  /// and what is forbidden counts as empty, but for pods and nodes.
  bool only_looks = false;
  bool leader_elect = true;
  std::chrono::seconds lease_duration{15};
  /// Of the Lease, and of the ConfigMap that holds what has been learnt.
  std::string space{};
  std::string name = "berth";
  /// This process's alone. See `LeaseSettings::identity`.
  std::string identity{};

  bool has_init_slots(const HamiNode& node) const { return hami_init_slots && !node.is_old; }
  bool may_evict() const { return preemption.any() || defrag.enabled; }
};

}  // namespace berth::kube
