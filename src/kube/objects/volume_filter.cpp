#include "berth/kube/objects/volume_filter.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

namespace berth::kube {
namespace {

/// Each label that ties a volume to a zone, and the node's label that may stand in for it.
constexpr auto kZoneLabels = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
    {"topology.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"topology.kubernetes.io/region", "topology.kubernetes.io/region"},
});

template <class Object>
const Object* named(const Storage::ByName<Object>& objects, std::string_view name) {
  const auto found = objects.find(name);
  return found == objects.end() ? nullptr : &found->second;
}

const VolumeClaim* claim_of(const Pod& pod, const ClaimUse& use, const Storage& storage) {
  return named(storage.claims, pod.meta.ns + '/' + use.name);
}

/// `zones` are joined by "__". Kubernetes passes over a list with an empty one.
bool is_among(std::optional<std::string_view> zone, std::string_view zones) {
  for (std::size_t start = 0;;) {
    const std::size_t end = zones.find("__", start);
    const std::string_view one = zones.substr(start, end - start);
    if (one.empty() || one == zone) return true;
    if (end == std::string_view::npos) return false;
    start = end + 2;
  }
}

/// A node without any such label is taken to be in the cluster's only zone.
bool is_in_zone(const Volume& volume, const LabelSet& node) {
  const auto is_labelled = [&](const auto& keys) { return node.has(keys.first); };
  const auto agrees = [&](const auto& keys) {
    const auto& [key, stand_in] = keys;
    return is_among(node.find(node.has(key) ? key : stand_in), volume.labels.value(key));
  };
  return std::ranges::all_of(kZoneLabels, agrees) || std::ranges::none_of(kZoneLabels, is_labelled);
}

bool reaches(const std::optional<NodeSelector>& selector, const Node& node) {
  return !selector || selector->matches(node.labels, std::nullopt);
}

bool is_set_aside(const Volume& volume, const Meta& claim) {
  return volume.claim && volume.claim->name == claim.name && volume.claim->ns == claim.ns &&
         (volume.claim->uid.empty() || volume.claim->uid == claim.uid);
}

bool could_serve(const Volume& volume, const VolumeTraits& asked) {
  const VolumeTraits& offered = volume.traits;
  return offered.storage_class == asked.storage_class && offered.size >= asked.size &&
         offered.block == asked.block && offered.attributes_class == asked.attributes_class &&
         !volume.meta.terminating && volume.meta.problem.empty();
}

bool has_mode(const VolumeTraits& traits, std::string_view mode) {
  return std::ranges::count(traits.access_modes, mode) > 0;
}

bool is_free_for(const Volume& volume, const VolumeClaim& claim) {
  const auto offered = [&](std::string_view mode) { return has_mode(volume.traits, mode); };
  return !volume.claim && volume.available && claim.selector.matches(volume.labels) &&
         std::ranges::all_of(claim.traits.access_modes, offered);
}

}  // namespace

VolumeFilter::VolumeFilter(const Pod& pod, const Storage& storage) {
  for (const ClaimUse& use : pod.claims) {
    const VolumeClaim* claim = claim_of(pod, use, storage);
    std::optional<std::string> fault;
    if (!claim) {
      fault = use.ephemeral ? "has yet to be made for its ephemeral volume" : "does not exist";
    } else if (use.ephemeral && claim->controller_uid != pod.meta.uid) {
      fault = "was not made for this pod, as that of an ephemeral volume must be";
    } else {
      fault = add(*claim, storage);
    }
    if (!fault) continue;
    hold_ = fmt::format("the pod's volume claim {} {}", use.name, *fault);
    return;
  }
  std::ranges::stable_sort(unbound_, {}, [](const Unbound& one) { return one.claim->traits.size; });
}

std::optional<std::string> VolumeFilter::add(const VolumeClaim& claim, const Storage& storage) {
  if (!claim.meta.problem.empty()) return "cannot be read: " + claim.meta.problem;
  if (claim.meta.terminating) return "is being deleted";
  if (claim.bound || claim.lost) {
    const Volume* volume = named(storage.volumes, claim.volume);
    if (!volume || claim.lost) return "has lost its volume " + claim.volume;
    if (!volume->meta.problem.empty())
      return "has a volume that cannot be read: " + volume->meta.problem;
    bound_.push_back(volume);
    return std::nullopt;
  }
  const std::string& class_name = claim.traits.storage_class;
  const StorageClass* storage_class = named(storage.classes, class_name);
  if (!storage_class && !class_name.empty()) {
    return fmt::format("is not bound, and its storage class {} does not exist", class_name);
  }
  if (!storage_class || !storage_class->waits_for_consumer || !claim.volume.empty()) {
    return "has yet to be bound to a volume";
  }
  if (!storage_class->meta.problem.empty()) {
    return "has a storage class that cannot be read: " + storage_class->meta.problem;
  }
  if (std::ranges::count(unbound_, &claim, &Unbound::claim) > 0) return std::nullopt;
  Unbound& unbound = unbound_.emplace_back(Unbound{&claim, storage_class});
  if (claim.selected_node.empty()) unbound.find_volumes(storage);
  unbound.find_capacities(storage);
  return std::nullopt;
}

void VolumeFilter::Unbound::find_volumes(const Storage& storage) {
  for (const auto& [name, volume] : storage.volumes) {
    if (!could_serve(volume, claim->traits)) continue;
    if (is_set_aside(volume, claim->meta)) {
      volumes = {&volume};
      break;
    }
    if (is_free_for(volume, *claim)) volumes.push_back(&volume);
  }
  std::ranges::stable_sort(volumes, {}, [](const Volume* volume) { return volume->traits.size; });
  for (std::size_t i = 0; i < volumes.size(); ++i) {
    if (const std::optional<NodeSelector>& affinity = volumes[i]->affinity) {
      for (const NodeTerm& term : affinity->terms) volume_index.add(i, term.labels);
    } else {
      volume_index.add(i);
    }
  }
}

void VolumeFilter::Unbound::find_capacities(const Storage& storage) {
  const CsiDriver* driver = named(storage.drivers, storage_class->provisioner);
  needs_capacity = driver != nullptr && driver->reports_capacity;
  if (!needs_capacity) return;
  for (const auto& [name, capacity] : storage.capacities) {
    if (capacity.storage_class != storage_class->meta.name || !capacity.meta.problem.empty())
      continue;
    if (!capacity.nodes || capacity.largest < claim->traits.size) continue;
    capacity_index.add(capacities.size(), *capacity.nodes);
    capacities.push_back(&*capacity.nodes);
  }
}

std::optional<std::string> VolumeFilter::Unbound::cannot_be_made(const Node& node) const {
  const auto about = [&](std::string_view fault) {
    return fmt::format("{} the claim {}", fault, claim->meta.name);
  };
  if (!claim->selected_node.empty() && claim->selected_node != node.meta.name) {
    return about("is not where a volume is being made for");
  }
  const std::string& provisioner = storage_class->provisioner;
  if (provisioner.empty() || provisioner == "kubernetes.io/no-provisioner") {
    return about("has no free volume that suits");
  }
  if (!reaches(storage_class->topologies, node)) {
    return about("is outside the topologies allowed by the storage class of");
  }
  const auto is_near = [&](std::size_t i) { return capacities[i]->matches(node.labels); };
  if (needs_capacity && !capacity_index.first(node.labels, is_near)) {
    return about("has too little storage for");
  }
  return std::nullopt;
}

std::vector<const Volume*> VolumeFilter::match(const Node& node) const {
  std::vector<const Volume*> taken;
  for (const Unbound& one : unbound_) {
    const auto first = one.volume_index.first(node.labels, [&](std::size_t i) {
      return reaches(one.volumes[i]->affinity, node) &&
             std::ranges::count(taken, one.volumes[i]) == 0;
    });
    taken.push_back(first ? one.volumes[*first] : nullptr);
  }
  return taken;
}

std::optional<std::string> VolumeFilter::ties() const {
  if (has_unbound_claims()) return std::nullopt;
  std::string text;
  for (const Volume* volume : bound_) {
    text += (volume->affinity ? describe(*volume->affinity) : "") + '\n';
    for (const auto& [key, stand_in] : kZoneLabels) text.append(volume->labels.value(key)) += '\n';
  }
  return text;
}

std::optional<std::string> VolumeFilter::refusal(const Node& node) const {
  for (const Volume* volume : bound_) {
    if (!reaches(volume->affinity, node)) return "cannot reach the volume " + volume->meta.name;
    if (!is_in_zone(*volume, node.labels))
      return "is outside the zone of the volume " + volume->meta.name;
  }
  const std::vector<const Volume*> taken = match(node);
  for (std::size_t i = 0; i < unbound_.size(); ++i) {
    if (taken[i]) continue;
    if (auto fault = unbound_[i].cannot_be_made(node)) return fault;
  }
  return std::nullopt;
}

std::vector<VolumeWrite> VolumeFilter::writes(const Node& node) const {
  std::vector<VolumeWrite> writes;
  const std::vector<const Volume*> taken = match(node);
  for (std::size_t i = 0; i < unbound_.size(); ++i) {
    const VolumeClaim& claim = *unbound_[i].claim;
    const Volume* volume = taken[i];
    if (!volume) {
      if (claim.selected_node.empty()) writes.push_back(VolumeWrite::making(claim, node.meta.name));
    } else if (!volume->claim || volume->claim->uid.empty()) {
      writes.push_back(VolumeWrite::taking(claim, *volume));
    }
  }
  return writes;
}

std::vector<Attachment> attachments(const Pod& pod, const Storage& storage) {
  std::vector<Attachment> all;
  for (const ClaimUse& use : pod.claims) {
    const VolumeClaim* claim = claim_of(pod, use, storage);
    if (!claim) continue;
    Attachment one{claim->meta.full_name(), "", has_mode(claim->traits, "ReadWriteOncePod")};
    if (const Volume* volume = named(storage.volumes, claim->volume)) {
      one.driver = volume->driver;
    } else if (const StorageClass* made_by = named(storage.classes, claim->traits.storage_class)) {
      one.driver = made_by->driver();
    }
    if (std::ranges::count(all, one) == 0) all.push_back(std::move(one));
  }
  return all;
}

}  // namespace berth::kube
