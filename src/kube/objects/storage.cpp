#include "berth/kube/objects/storage.hpp"

#include <array>

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

/// A kind of volume that Kubernetes now hands to a CSI driver.
struct Migrated {
  std::string_view kind;
  std::string_view provisioner;
  std::string_view driver;
};

constexpr auto kMigrated = std::to_array<Migrated>({
    {"awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"azureFile", "kubernetes.io/azure-file", "file.csi.azure.com"},
    {"cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com"},
    {"vsphereVolume", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"},
});

void read_size(const Json& json, VolumeTraits& traits) {
  json.field("storage", [&](const Json& value) { traits.size = read_quantity(value); });
}

void read_trait(std::string_view key, const Json& value, VolumeTraits& traits) {
  if (key == "storageClassName") traits.storage_class = value.text();
  if (key == "volumeAttributesClassName") traits.attributes_class = value.text();
  if (key == "accessModes") traits.access_modes = value.texts();
  if (key == "volumeMode")
    traits.block = value.one_of<bool>({{"Filesystem", false}, {"Block", true}});
}

/// The older annotation goes before the field.
void heed_class_annotation(const Marks& marks, VolumeTraits& traits) {
  const auto name = marks.annotations.find("volume.beta.kubernetes.io/storage-class");
  if (name) traits.storage_class = *name;
}

bool is_in_phase(const Json& status, std::string_view phase) {
  bool is = false;
  status.field("phase", [&](const Json& value) { is = value.text() == phase; });
  return is;
}

void read_spec(const Json& json, VolumeClaim& claim) {
  const auto size = [&](const Json& requests) { read_size(requests, claim.traits); };
  json.fields([&](std::string_view key, const Json& value) {
    read_trait(key, value, claim.traits);
    if (key == "resources") value.field("requests", size);
    if (key == "selector") claim.selector = read_selector(value);
    if (key == "volumeName") claim.volume = value.text();
  });
}

Volume::ClaimRef read_claim_ref(const Json& json) {
  Volume::ClaimRef claim;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "namespace") claim.ns = value.text();
    if (key == "name") claim.name = value.text();
    if (key == "uid") claim.uid = value.text();
  });
  return claim;
}

void read_spec(const Json& json, Volume& volume) {
  const auto affinity = [&](const Json& value) { volume.affinity = read_node_selector(value); };
  const auto driver = [&](const Json& value) { volume.driver = value.text(); };
  json.fields([&](std::string_view key, const Json& value) {
    read_trait(key, value, volume.traits);
    if (key == "capacity") read_size(value, volume.traits);
    if (key == "claimRef") volume.claim = read_claim_ref(value);
    if (key == "nodeAffinity") value.field("required", affinity);
    if (key == "csi") value.field("driver", driver);
    for (const Migrated& old : kMigrated) {
      if (key == old.kind) volume.driver = old.driver;
    }
  });
}

NodeTerm read_topology(const Json& json) {
  NodeTerm term;
  json.field("matchLabelExpressions",
             [&](const Json& value) { term.labels.requirements = value.list(read_requirement); });
  return term;
}

void read_limit(const Json& json, CsiNode& node) {
  std::string_view driver;
  std::optional<int> most;
  const auto count = [&](const Json& value) { most = value.count(); };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") driver = value.text();
    if (key == "allocatable") value.field("count", count);
  });
  if (most) node.limits.emplace(driver, *most);
}

}  // namespace

std::string_view StorageClass::driver() const {
  for (const Migrated& old : kMigrated) {
    if (provisioner == old.provisioner) return old.driver;
  }
  return provisioner;
}

void read_object(const Json& json, VolumeClaim& claim) {
  Marks marks;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") marks = read_meta(value, claim.meta);
    if (key == "spec") read_spec(value, claim);
    if (key == "status") claim.lost = is_in_phase(value, "Lost");
  });
  heed_class_annotation(marks, claim.traits);
  claim.bound = !claim.volume.empty() && marks.annotations.has("pv.kubernetes.io/bind-completed");
  claim.selected_node = marks.annotations.value(kSelectedNode);
  claim.controller_uid = std::move(marks.controller.uid);
}

void read_object(const Json& json, Volume& volume) {
  Marks marks;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") marks = read_meta(value, volume.meta);
    if (key == "spec") read_spec(value, volume);
    if (key == "status") volume.available = is_in_phase(value, "Available");
  });
  heed_class_annotation(marks, volume.traits);
  volume.labels = std::move(marks.labels);
}

void read_object(const Json& json, StorageClass& storage_class) {
  std::vector<NodeTerm> topologies;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, storage_class.meta);
    if (key == "provisioner") storage_class.provisioner = value.text();
    if (key == "allowedTopologies") topologies = value.list(read_topology);
    if (key != "volumeBindingMode") return;
    storage_class.waits_for_consumer =
        value.one_of<bool>({{"Immediate", false}, {"WaitForFirstConsumer", true}});
  });
  if (!topologies.empty()) storage_class.topologies = NodeSelector{std::move(topologies)};
}

void read_object(const Json& json, CsiDriver& driver) {
  const auto reports = [&](const Json& value) { driver.reports_capacity = value.flag(); };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, driver.meta);
    if (key == "spec") value.field("storageCapacity", reports);
  });
}

void read_object(const Json& json, CsiNode& node) {
  const auto drivers = [&](const Json& list) {
    list.items([&](const Json& item) { read_limit(item, node); });
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, node.meta);
    if (key == "spec") value.field("drivers", drivers);
  });
}

void read_object(const Json& json, StorageCapacity& capacity) {
  std::optional<Quantity> total;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, capacity.meta);
    if (key == "storageClassName") capacity.storage_class = value.text();
    if (key == "nodeTopology") capacity.nodes = read_selector(value);
    if (key == "capacity") total = read_quantity(value);
    if (key == "maximumVolumeSize") capacity.largest = read_quantity(value);
  });
  if (!capacity.largest) capacity.largest = total;
}

}  // namespace berth::kube
