#include "berth/kube/serve/volumes.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace berth::kube {

VolumePlan plan_volumes(std::span<const Seating> seatings, Storage& storage) {
  VolumePlan plan;
  std::set<std::string> planned;
  std::map<const Node*, std::set<std::string>> served;
  for (std::size_t i = 0; i < seatings.size(); ++i) {
    const auto& [whole, node] = seatings[i];
    if (whole->claims.empty()) continue;
    Pod pod = *whole;
    std::erase_if(pod.claims, [&](const ClaimUse& use) {
      return planned.contains(pod.meta.ns + '/' + use.name);
    });
    const VolumeFilter filter(pod, storage);
    if (filter.hold() || filter.refusal(*node)) {
      for (const VolumeWrite& write : plan.writes) write.retract(storage);
      return {.clash = VolumePlan::Clash{i, served[node]}};
    }
    const std::vector<VolumeWrite> writes = filter.writes(*node);
    if (!writes.empty()) served[node].insert(pod.meta.uid);
    for (const VolumeWrite& write : writes) {
      planned.insert(write.claim);
      plan.writes.emplace_back(write).assume(storage);
    }
  }
  return plan;
}

VolumeProgress volume_progress(const Seating& seating, const Storage& storage) {
  const auto& [pod, node] = seating;
  const VolumeFilter filter(*pod, storage);
  std::string awaited;
  for (const ClaimUse& use : pod->claims) {
    const auto found = storage.claims.find(pod->meta.ns + '/' + use.name);
    if (found == storage.claims.end() || found->second.lost || found->second.meta.terminating)
      break;
    const VolumeClaim& claim = found->second;
    if (claim.bound && storage.volumes.contains(claim.volume)) continue;
    // The volume controller names a claim's volume a moment before it calls the claim bound.
    if (!claim.volume.empty()) return {.awaited = use.name};
    awaited = use.name;
  }
  if (const auto& hold = filter.hold()) return {.fault = *hold};
  if (awaited.empty()) {
    const std::optional<std::string> refusal = filter.refusal(*node);
    return {.fault = refusal ? "the node " + *refusal : ""};
  }
  // That is how a provisioner asks for another node.
  if (!filter.writes(*node).empty()) return {.fault = "its volume could not be made there"};
  return {.awaited = awaited};
}

}  // namespace berth::kube
