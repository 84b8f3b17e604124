#pragma once

// Finding the devices for one worker's order.

#include <optional>
#include <span>

#include "berth/model/cluster.hpp"

namespace berth {

class Inventory;

/// The devices that a search may hand out.
struct Supply {
  const Cluster& cluster;
  /// Those of one node. The earlier are preferred.
  std::span<const DeviceId> devices{};
  /// Null stands for one with nothing in use.
  const Inventory* inventory = nullptr;
};

/// In the order of the items. The search is exact, but gives up after some ten thousand steps.
std::optional<Grants> match_devices(const DeviceOrder& order, const Supply& supply);

/// The sum of the places, in their items, of the choices that it would fill.
std::optional<int> count_fallbacks(const DeviceOrder& order, const Supply& supply);

inline bool can_match(const DeviceOrder& order, const Supply& supply) {
  return count_fallbacks(order, supply).has_value();
}

}  // namespace berth
