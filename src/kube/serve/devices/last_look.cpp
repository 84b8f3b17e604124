#include "berth/kube/serve/devices/last_look.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/kube/serve/devices/stock.hpp"

namespace berth::kube {
namespace {

/// As the slice of that name has it now, or null. A driver may have moved it to another, in which
/// case the next try will find it there.
const Device* published_now(const DeviceResult& result, const ResourceSlice& then,
                            const Mirror& mirror) {
  const auto slice = mirror.slices.find(then.meta.name);
  if (slice == mirror.slices.end()) return nullptr;
  const std::vector<Device>& devices = slice->second->devices;
  const auto device = std::ranges::find(devices, result.device, &Device::name);
  return device == devices.end() || !device->problem.empty() ? nullptr : &*device;
}

bool is_oversold(const DeviceResult& wanted, const Device& device, const Tracker& tracker) {
  bool has_sole_user = false;
  std::vector<const DeviceResult*> shares;
  for (const TrackedClaim* claim : tracker.claims().holders_of(wanted)) {
    for (const DeviceResult& result : claim->allocation()->results) {
      if (result.admin_access || result.device != wanted.device || result.pool != wanted.pool ||
          result.driver != wanted.driver) {
        continue;
      }

      has_sole_user |= result.share_id.empty();
      shares.push_back(&result);
    }
  }
  const auto is_exceeded = [&](const Capacity& capacity) {
    Quantity sum;
    for (const DeviceResult* share : shares)
      sum = sum + consumed_of(share->consumed, capacity.name, wanted.driver);
    return sum > capacity.value;
  };
  return (has_sole_user && shares.size() > 1) ||
         std::ranges::any_of(device.capacities, is_exceeded);
}

std::optional<std::string> claim_obstacle(const TrackedClaim* claim, const Node& node,
                                          const Mirror& mirror, const Tracker& tracker) {
  if (!claim || !claim->seen || claim->seen->meta.terminating) {
    return "a ResourceClaim of the pod has gone";
  }
  const Allocation* const allocation = claim->allocation();
  if (!allocation ||
      (allocation->nodes && !allocation->nodes->matches(node.labels, node.meta.name))) {
    return fmt::format("the ResourceClaim {} has no devices on the node {}", claim->key,
                       node.meta.name);
  }
  for (std::size_t i = 0; i < allocation->results.size(); ++i) {
    const DeviceResult& result = allocation->results[i];
    static const Device unknown;
    const Device* const device =
        claim->assumed ? published_now(result, *claim->assumed->slices[i], mirror) : &unknown;
    if (!device) return fmt::format("the device {} is no longer offered", device_name(result));
    if (!result.admin_access && is_oversold(result, *device, tracker)) {
      return fmt::format("the device {} has been given to another claim", device_name(result));
    }
  }
  return std::nullopt;
}

bool has_room_under_hami(const HamiShare& share, const HamiNode& node,
                         std::span<Tracked* const> pods) {
  const auto gpu = std::ranges::find(node.gpus, share.uuid, &HamiGpu::uuid);
  if (gpu == node.gpus.end() || !gpu->is_usable) return false;
  HamiShare all;
  std::int64_t users = 0;
  bool has_sole_user = false;
  for (const Tracked* tracked : pods) {
    HamiShare its;
    bool uses_it = false;
    for (const HamiShare& one : tracked->hami_shares()) {
      if (one.uuid != share.uuid) continue;
      uses_it = true;
      its.memory_mib += one.memory_mib;
      its.cores += one.cores;
      has_sole_user |= is_exclusive(one, *gpu);
    }
    // An init container may have a GPU that another container has later.
    all.memory_mib += std::min(its.memory_mib, gpu->memory_mib);
    all.cores += std::min(its.cores, gpu->cores);
    users += uses_it ? 1 : 0;
  }
  return all.memory_mib <= gpu->memory_mib && all.cores <= gpu->cores &&
         users <= (has_sole_user ? 1 : gpu->slots);
}

}  // namespace

std::optional<std::string> device_obstacle(const Tracked& tracked, const Node& node,
                                           const Mirror& mirror, const Tracker& tracker) {
  for (const TrackedClaim* claim : tracked.claims) {
    if (auto why = claim_obstacle(claim, node, mirror, tracker)) return why;
  }
  const std::span<const HamiShare> shares = tracked.hami_shares();
  if (shares.empty() != (!node.hami || tracked.pod.hami->containers.empty())) {
    return fmt::format("the node {} has changed its device plugin", node.meta.name);
  }
  for (const HamiShare& share : shares) {
    if (node.hami && has_room_under_hami(share, *node.hami, tracker.on_node(node.meta.name)))
      continue;
    return fmt::format("the GPU {} no longer has room for the pod", share.uuid);
  }
  return std::nullopt;
}

}  // namespace berth::kube
