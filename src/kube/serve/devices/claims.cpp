#include "berth/kube/serve/devices/claims.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

std::string device_name(const DeviceResult& result) {
  return fmt::format("{}/{}/{}", result.driver, result.pool, result.device);
}

const Allocation* TrackedClaim::allocation() const {
  if (assumed) return &assumed->allocation;
  const bool is_followed = !users.empty() && std::ranges::all_of(users, &Tracked::is_followed);
  return is_followed ? nullptr : seen_allocation();
}

const Allocation* TrackedClaim::seen_allocation() const {
  if (!seen) return nullptr;
  const std::optional<Allocation>& its = seen->allocation;
  return its ? &*its : nullptr;
}

bool TrackedClaim::is_reserved_for(const std::string& uid) const {
  return seen && std::ranges::count(seen->consumers, uid, &ClaimUser::uid) > 0;
}

TrackedClaim& Claims::at(const std::string& key) {
  const auto [place, is_new] = claims_.try_emplace(key);
  if (is_new) place->second.key = key;
  return place->second;
}

TrackedClaim* Claims::find(const std::string& key) {
  const auto found = claims_.find(key);
  return found == claims_.end() ? nullptr : &found->second;
}

std::span<const TrackedClaim* const> Claims::holders_of(const DeviceResult& result) const {
  const auto found = holders_.find(device_name(result));
  return found == holders_.end() ? std::span<const TrackedClaim* const>() : found->second;
}

void Claims::touch(TrackedClaim& claim) {
  changed_.insert(claim.key);
  std::vector<std::string> devices;
  if (const Allocation* const allocation = claim.allocation()) {
    std::ranges::transform(allocation->results, std::back_inserter(devices), device_name);
  }
  std::ranges::sort(devices);
  devices.erase(std::ranges::unique(devices).begin(), devices.end());
  if (devices == claim.filed_) return;
  for (const std::string& device : claim.filed_) {
    const auto holders = holders_.find(device);
    std::erase(holders->second, &claim);
    if (holders->second.empty()) holders_.erase(holders);
  }
  claim.filed_ = std::move(devices);
  for (const std::string& device : claim.filed_) holders_[device].push_back(&claim);
}

void Claims::touch_all() {
  for (const auto& [key, claim] : claims_) changed_.insert(key);
}

std::vector<std::string> Claims::take_changed() {
  std::vector<std::string> keys(changed_.begin(), changed_.end());
  changed_.clear();
  for (const std::string& key : keys) {
    const TrackedClaim* const claim = find(key);
    if (claim && !claim->seen && claim->users.empty() && !claim->writing.is_under_way) {
      claims_.erase(key);
    }
  }
  return keys;
}

}  // namespace berth::kube
