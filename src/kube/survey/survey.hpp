#pragma once

#include <string>
#include <vector>

#include "berth/kube/objects/claim.hpp"
#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/tracker.hpp"
#include "berth/model/snapshot.hpp"

namespace berth::kube {

/// The problem of a pod whose claims had to be left out.
inline constexpr std::string_view kDevicesUnread =
    "the pod has a ResourceClaim, and the devices could not be read";

/// What a `Mirror` does not hold.
struct Tenants {
  std::vector<Pod> pods{};
  std::vector<PodGroup> groups{};
  std::vector<ResourceClaim> claims{};
};

/// The cluster as it is bound, with the pods of all schedulers alike. Of `settings` only the pool,
/// the GPU resource and the tiers count. It belongs to the thread that read the pods.
Snapshot survey(const Mirror& mirror, Tenants tenants, const Settings& settings, Time taken);

/// The same of what a driver follows, whatever that has assumed.
Snapshot survey(const Mirror& mirror, const Tracker& tracker, const Settings& settings);

}  // namespace berth::kube
