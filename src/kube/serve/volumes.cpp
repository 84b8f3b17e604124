#include "berth/kube/serve/volumes.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace berth::kube {

VolumePlan plan_volumes(std::span<const Seating> seatings, Storage& storage) {
  VolumePlan plan;
  std::set<std::string> planned;
  std::map<const Node*, int> served;
  for (const auto& [whole, node] : seatings) {
    if (whole->claims.empty()) continue;
    Pod pod = *whole;
    std::erase_if(pod.claims, [&](const ClaimUse& use) {
      return planned.contains(pod.meta.ns + '/' + use.name);
    });
    const VolumeFilter filter(pod, storage);
    if (filter.hold() || filter.refusal(*node)) {
      for (const VolumeWrite& write : plan.writes) write.retract(storage);
      return {.served_before_clash = served[node]};
    }
    const std::vector<VolumeWrite> writes = filter.writes(*node);
    if (!writes.empty()) ++served[node];
    for (const VolumeWrite& write : writes) {
      planned.insert(write.claim);
      plan.writes.emplace_back(write).assume(storage);
    }
  }
  return plan;
}

VolumeProgress volume_progress(const Seating& seating, const Storage& storage) {
  const auto& [pod, node] = seating;
  if (pod->claims.empty()) return {.is_done = true};
  const VolumeFilter filter(*pod, storage);
  if (const auto& hold = filter.hold()) {
    // The volume controller names a claim's volume a moment before it calls the claim bound.
    const auto is_being_bound = [&](const ClaimUse& use) {
      const auto claim = storage.claims.find(pod->meta.ns + '/' + use.name);
      return claim != storage.claims.end() && !claim->second.volume.empty() &&
             !claim->second.lost && !claim->second.meta.terminating &&
             (!claim->second.bound || !storage.volumes.contains(claim->second.volume));
    };
    return {.fault = std::ranges::any_of(pod->claims, is_being_bound) ? "" : *hold};
  }
  if (filter.has_unbound_claims()) {
    // That is how a provisioner asks for another node.
    return {.fault = filter.writes(*node).empty() ? "" : "its volume could not be made there"};
  }
  const std::optional<std::string> refusal = filter.refusal(*node);
  return {.is_done = !refusal, .fault = refusal ? "the node " + *refusal : ""};
}

}  // namespace berth::kube
