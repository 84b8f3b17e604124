#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "berth/kube/objects/device.hpp"
#include "berth/kube/objects/disruption.hpp"
#include "berth/kube/objects/network_tiers.hpp"
#include "berth/kube/objects/queue_tree.hpp"
#include "berth/kube/objects/storage.hpp"

namespace berth::kube {

/// All that berth watches but pods, their groups and their claims, each object under its
/// `Meta::full_name`.
struct Mirror {
  template <class Object>
  using ByName = std::map<std::string, Object, std::less<>>;

  /// A node is replaced only when a filter could tell, so whoever holds one may keep it.
  ByName<std::shared_ptr<const Node>> nodes{};
  ByName<CsiNode> csi_nodes{};
  ByName<HyperNode> hyper_nodes{};
  ByName<VolcanoQueue> queues{};
  bool has_volcano_queues = false;
  ByName<Namespace> namespaces{};
  ByName<PriorityClass> priorities{};
  ByName<DisruptionBudget> budgets{};
  Storage storage{};
  /// A slice is replaced whole, so whoever holds one may keep it.
  ByName<std::shared_ptr<const ResourceSlice>> slices{};
  ByName<DeviceClass> device_classes{};

  /// Of a node of HAMi's, as of its latest version.
  struct Lock {
    std::string version{};
    std::optional<HamiLock> lock{};
  };
  ByName<Lock> locks{};

  /// Each counts the changes to some of the above.
  struct Revisions {
    /// Nodes, their devices and limits on volumes, the network and the queues.
    std::uint64_t terrain = 0;
    std::uint64_t namespaces = 0;
    std::uint64_t priorities = 0;
    std::uint64_t budgets = 0;
    std::uint64_t storage = 0;

    bool operator==(const Revisions&) const = default;
  } revisions{};

  /// Null if there is none.
  const Node* node(std::string_view name) const {
    const auto found = nodes.find(name);
    return found == nodes.end() ? nullptr : found->second.get();
  }
};

}  // namespace berth::kube
