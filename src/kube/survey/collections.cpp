#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/survey/haul.hpp"
#include "berth/model/named.hpp"

namespace berth::kube {
namespace {

template <class Object>
auto& shelf_for(Mirror& mirror) {
  Storage& storage = mirror.storage;
  return std::get<Mirror::ByName<Object>&>(
      std::tie(mirror.csi_nodes, mirror.hyper_nodes, mirror.namespaces, mirror.priorities,
               mirror.budgets, mirror.device_classes, storage.claims, storage.volumes,
               storage.classes, storage.drivers, storage.capacities));
}

template <class Object>
void put_in_haul(Object object, Haul& haul) {
  if constexpr (std::is_same_v<Object, Pod>) {
    // One that was written by hand may have none.
    if (object.meta.uid.empty()) object.meta.uid = object.meta.full_name();
    haul.tenants.pods.push_back(std::move(object));
  } else if constexpr (std::is_same_v<Object, ResourceClaim>) {
    haul.tenants.claims.push_back(std::move(object));
  } else if constexpr (std::is_base_of_v<PodGroup, Object>) {
    haul.tenants.groups.push_back(std::move(object));
  } else if constexpr (std::is_same_v<Object, Node>) {
    std::shared_ptr<const Node>& place = haul.mirror.nodes[object.meta.name];
    place = std::make_shared<const Node>(std::move(object));
  } else if constexpr (std::is_same_v<Object, ResourceSlice>) {
    std::shared_ptr<const ResourceSlice>& place = haul.mirror.slices[object.meta.name];
    place = std::make_shared<const ResourceSlice>(std::move(object));
  } else {
    Object& place = shelf_for<Object>(haul.mirror)[object.meta.full_name()];
    place = std::move(object);
  }
}

template <class Object>
Filing read_for_haul(Reader& reader, simdjson::ondemand::object& source) {
  return [object = reader.read<Object>(source)](Haul& haul) mutable {
    put_in_haul(std::move(object), haul);
  };
}

constexpr std::string_view kDevicesApi = "resource.k8s.io/v1";
constexpr std::string_view kStorageApi = "storage.k8s.io/v1";

constexpr auto kCollections = std::to_array<Collection>({
    {"v1", "Node", "nodes", read_for_haul<Node>},
    {"v1", "Pod", "pods", read_for_haul<Pod>},
    {kDevicesApi, "ResourceSlice", "resourceslices", read_for_haul<ResourceSlice>},
    {kDevicesApi, "DeviceClass", "deviceclasses", read_for_haul<DeviceClass>},
    {kDevicesApi, "ResourceClaim", "resourceclaims", read_for_haul<ResourceClaim>},
    {"scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups.scheduling.volcano.sh",
     read_for_haul<VolcanoPodGroup>},
    {"scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups.scheduling.x-k8s.io",
     read_for_haul<PluginsPodGroup>},
    {"topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", read_for_haul<HyperNode>},
    {"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", read_for_haul<DisruptionBudget>},
    {"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", read_for_haul<PriorityClass>},
    {"v1", "Namespace", "namespaces", read_for_haul<Namespace>},
    {"v1", "PersistentVolumeClaim", "persistentvolumeclaims", read_for_haul<VolumeClaim>},
    {"v1", "PersistentVolume", "persistentvolumes", read_for_haul<Volume>},
    {kStorageApi, "StorageClass", "storageclasses", read_for_haul<StorageClass>},
    {kStorageApi, "CSIDriver", "csidrivers", read_for_haul<CsiDriver>},
    {kStorageApi, "CSIStorageCapacity", "csistoragecapacities", read_for_haul<StorageCapacity>},
    {kStorageApi, "CSINode", "csinodes", read_for_haul<CsiNode>},
});

}  // namespace

std::string Collection::path() const {
  return fmt::format("/{}/{}/{}", api == "v1" ? "api" : "apis", api,
                     plural.substr(0, plural.find('.')));
}

std::span<const Collection> collections() { return kCollections; }

const Collection* find_collection(std::string_view api, std::string_view kind) {
  const auto* const found = std::ranges::find_if(kCollections, [&](const Collection& one) {
    return same_name(one.kind, kind) && (api.empty() || one.api == api);
  });
  return found == kCollections.end() ? nullptr : found;
}

}  // namespace berth::kube
