#include "berth/kube/objects/volume_writes.hpp"

#include <nlohmann/json.hpp>

namespace berth::kube {

VolumeWrite VolumeWrite::taking(const VolumeClaim& claim, const Volume& volume) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = volume.meta.version;
  // It tells the controller that no user set the volume aside, so that it may undo this.
  if (!volume.claim)
    patch["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes";
  patch["spec"]["claimRef"] = {{"apiVersion", "v1"},
                               {"kind", "PersistentVolumeClaim"},
                               {"namespace", claim.meta.ns},
                               {"name", claim.meta.name},
                               {"uid", claim.meta.uid}};
  return {.claim = claim.meta.full_name(),
          .volume = volume.meta.name,
          .path = "/api/v1/persistentvolumes/" + volume.meta.name,
          .patch = patch.dump(),
          .version = volume.meta.version,
          .was_set_aside = volume.claim.has_value()};
}

VolumeWrite VolumeWrite::making(const VolumeClaim& claim, const std::string& node) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = claim.meta.version;
  patch["metadata"]["annotations"][std::string(kSelectedNode)] = node;
  return {
      .claim = claim.meta.full_name(),
      .node = node,
      .path = "/api/v1/namespaces/" + claim.meta.ns + "/persistentvolumeclaims/" + claim.meta.name,
      .patch = patch.dump(),
      .version = claim.meta.version};
}

void VolumeWrite::assume(Storage& storage) const {
  const auto asking = storage.claims.find(claim);
  if (asking == storage.claims.end()) return;
  const Meta& meta = asking->second.meta;
  if (volume.empty()) {
    asking->second.selected_node = node;
  } else if (const auto taken = storage.volumes.find(volume); taken != storage.volumes.end()) {
    taken->second.claim = Volume::ClaimRef{meta.ns, meta.name, meta.uid};
  }
}

void VolumeWrite::retract(Storage& storage) const {
  if (volume.empty()) {
    const auto asking = storage.claims.find(claim);
    if (asking == storage.claims.end() || asking->second.meta.version != version) return;
    asking->second.selected_node.clear();
    return;
  }
  const auto taken = storage.volumes.find(volume);
  if (taken == storage.volumes.end() || taken->second.meta.version != version) return;
  std::optional<Volume::ClaimRef>& user = taken->second.claim;
  if (was_set_aside && user) {
    user->uid.clear();
  } else {
    user.reset();
  }
}

}  // namespace berth::kube
