#pragma once

// The volumes of pods that start together.

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "berth/kube/objects/volume_filter.hpp"

namespace berth::kube {

struct Seating {
  const Pod* pod = nullptr;
  const Node* node = nullptr;
};

struct VolumePlan {
  /// Empty unless every pod has its volumes.
  std::vector<VolumeWrite> writes{};
  struct Clash {
    /// The first that has not.
    std::size_t seating = 0;
    /// The uids of the pods before it that were given a volume on its node.
    std::set<std::string> served{};
  };
  std::optional<Clash> clash{};
};

/// Gives each pod's unbound claims their volumes, and has `storage` assume that; or, if pods clash
/// over one, changes nothing. A claim that several share goes by the first one's node.
VolumePlan plan_volumes(std::span<const Seating> seatings, Storage& storage);

struct VolumeProgress {
  /// One of its claims that has yet to be bound, if any has.
  std::string awaited{};
  /// Why the pod will never have its volumes there. Empty while there is hope.
  std::string fault{};
};

/// For a pod whose plan has been written.
VolumeProgress volume_progress(const Seating& seating, const Storage& storage);

}  // namespace berth::kube
