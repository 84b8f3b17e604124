#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/meta.hpp"
#include "berth/kube/objects/quantity.hpp"

namespace berth::kube {

/// The annotation that asks for a claim's volume to be made near a node.
inline constexpr std::string_view kSelectedNode = "volume.kubernetes.io/selected-node";

/// What a volume offers, or a claim asks of one.
struct VolumeTraits {
  std::string storage_class{};
  std::string attributes_class{};
  std::vector<std::string> access_modes{};
  bool block = false;
  Quantity size{};
};

/// A PersistentVolumeClaim.
struct VolumeClaim {
  Meta meta{};
  VolumeTraits traits{};
  Selector selector{};
  std::string volume{};
  /// The volume controller has finished binding it to `volume`.
  bool bound = false;
  bool lost = false;
  /// Where its volume is being made.
  std::string selected_node{};
  std::string controller_uid{};
};

/// A PersistentVolume.
struct Volume {
  struct ClaimRef {
    std::string ns{};
    std::string name{};
    /// Empty if it is set aside for whichever claim has that name.
    std::string uid{};
  };

  Meta meta{};
  LabelSet labels{};
  VolumeTraits traits{};
  std::optional<NodeSelector> affinity{};
  std::optional<ClaimRef> claim{};
  bool available = false;
  /// The CSI driver that attaches it, also if it is of an older kind. Empty if none does.
  std::string driver{};
};

struct StorageClass {
  Meta meta{};
  std::string provisioner{};
  bool waits_for_consumer = false;
  /// `allowedTopologies`.
  std::optional<NodeSelector> topologies{};

  /// The CSI driver that will attach its volumes, if `provisioner` is or stands for one.
  std::string_view driver() const;
};

struct CsiDriver {
  Meta meta{};
  bool reports_capacity = false;
};

/// It has its node's name.
struct CsiNode {
  Meta meta{};
  /// The most volumes that each driver can attach, of those that have a limit.
  std::map<std::string, int, std::less<>> limits{};

  bool operator==(const CsiNode&) const = default;
};

/// A CSIStorageCapacity.
struct StorageCapacity {
  Meta meta{};
  std::string storage_class{};
  /// Without one, no node can reach it.
  std::optional<Selector> nodes{};
  /// The largest volume that can be made, if it is known.
  std::optional<Quantity> largest{};
};

/// All that the volume filters look at, each object under its `Meta::full_name`.
struct Storage {
  template <class Object>
  using ByName = std::map<std::string, Object, std::less<>>;

  ByName<VolumeClaim> claims{};
  ByName<Volume> volumes{};
  ByName<StorageClass> classes{};
  ByName<CsiDriver> drivers{};
  ByName<StorageCapacity> capacities{};
};

void read_object(const Json& json, VolumeClaim& claim);
void read_object(const Json& json, Volume& volume);
void read_object(const Json& json, StorageClass& storage_class);
void read_object(const Json& json, CsiDriver& driver);
void read_object(const Json& json, CsiNode& node);
void read_object(const Json& json, StorageCapacity& capacity);

}  // namespace berth::kube
