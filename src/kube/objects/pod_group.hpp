#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "berth/kube/objects/pod.hpp"

namespace berth::kube {

/// Parts some of a gang's pods into smaller gangs.
struct SubGroupPolicy {
  std::string name{};
  Selector selector{};
  /// Pods with the same values for these labels make one sub-group.
  std::vector<std::string> keys{};
  /// The fewest pods in each, and the fewest whole sub-groups that the gang can start with.
  int size = 1;
  int min_groups = 0;
  Nearness nearness{};

  bool operator==(const SubGroupPolicy&) const = default;
};

struct SubGroup {
  /// Its place among the group's policies.
  std::size_t policy = 0;
  std::vector<std::string> values{};

  auto operator<=>(const SubGroup&) const = default;
};

/// What a gang needs, in any dialect.
struct PodGroup {
  Meta meta{};
  Dialect dialect = Dialect::kVolcano;
  int min_members = 0;
  /// By task. As in Volcano, there are none if they add up to more than `min_members`.
  std::vector<std::pair<std::string, int>> task_minima{};
  Amounts min_resources{};
  /// Empty if it names none.
  std::string queue{};
  std::string priority_class{};
  Nearness nearness{};
  std::vector<SubGroupPolicy> sub_groups{};
  /// scheduler-plugins' `scheduleTimeoutSeconds`.
  std::optional<Time> timeout{};

  /// As last written.
  struct Status {
    std::string phase{};
    int running = 0;
    int succeeded = 0;
    int failed = 0;

    bool operator==(const Status&) const = default;
  } status{};

  GangKey key() const { return {dialect, meta.ns, meta.name}; }
  /// Under the first policy that takes the pod, if any does.
  std::optional<SubGroup> sub_group_of(const Pod& pod) const;
  /// Why `members` do not make up its minimum, or nothing.
  std::optional<std::string> shortfall(std::span<const Pod* const> members) const;
};

struct VolcanoPodGroup : PodGroup {};
struct PluginsPodGroup : PodGroup {};

/// The group that a pod of Kueue's dialect or berth's describes. Nothing for the other dialects,
/// whose pods must wait for their group object, and for a pod without a gang.
std::optional<PodGroup> implied_group(const Pod& pod);

void read_object(const Json& json, VolcanoPodGroup& group);
void read_object(const Json& json, PluginsPodGroup& group);

}  // namespace berth::kube
