#pragma once

// From the engine's choice of devices to what is written for it.

#include <memory>
#include <utility>
#include <vector>

#include "berth/kube/serve/devices/outfitter.hpp"
#include "berth/placement/devices/inventory.hpp"

namespace berth::kube {

struct DevicePlan {
  std::vector<std::pair<TrackedClaim*, std::shared_ptr<const PlannedAllocation>>> claims{};
  /// Null if the pod's Binding need say nothing of devices.
  std::shared_ptr<const Handover> handover{};
};

struct DeviceScene {
  const Terrain& terrain;
  const Mirror& mirror;
  const Settings& settings;
  const Inventory& inventory;
};

/// For a pod that the engine has just seated. `claims` are those of `claims_to_fill`.
DevicePlan plan_devices(const Tracked& tracked, std::span<TrackedClaim* const> claims,
                        const Seat& seat, const DeviceScene& scene);

}  // namespace berth::kube
