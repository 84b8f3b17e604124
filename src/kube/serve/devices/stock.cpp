#include "berth/kube/serve/devices/stock.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "berth/model/cluster.hpp"

namespace berth::kube {
namespace {

/// In thousandths. Sums of a few such do not overflow.
constexpr std::int64_t kMostCapacity = std::int64_t{1} << 60;

std::int64_t in_thousandths(Quantity quantity) {
  return static_cast<std::int64_t>(std::min<Quantity::Wide>(quantity.thousandths, kMostCapacity));
}

bool names_memory(std::string_view capacity) {
  return capacity == "memory" || capacity.ends_with("/memory");
}

/// In the engine's order, in which memory comes first.
std::vector<const Capacity*> capacities_of(const Device& device) {
  std::vector<const Capacity*> all;
  all.reserve(device.capacities.size());
  for (const Capacity& capacity : device.capacities) all.push_back(&capacity);
  std::ranges::stable_partition(all, names_memory, &Capacity::name);
  return all;
}

Bytes memory_of(const Stock::Item& item) {
  if (item.hami) return item.hami->memory_mib * kMebibyte;
  const std::vector<Capacity>& all = item.device->capacities;
  const auto memory = std::ranges::find_if(all, names_memory, &Capacity::name);
  return {memory == all.end() ? 0 : in_thousandths(memory->value) / 1000};
}

/// As against a partition of one, or the same one for a virtual machine.
bool is_whole_gpu(const Stock::Item& item) {
  const std::string_view type = text_attribute(item, "type");
  return item.node && item.slice->driver.starts_with("gpu.") &&
         (type.empty() || type == "gpu" || type == "amdgpu");
}

}  // namespace

std::string_view text_attribute(const Stock::Item& item, std::string_view name) {
  if (!item.device) return {};
  const AttributeValue* const value =
      name.find('/') == std::string_view::npos
          ? item.device->attribute(fmt::format("{}/{}", item.slice->driver, name))
          : item.device->attribute(name);
  const auto* const text = std::get_if<std::string>(value);
  return text ? *text : std::string_view();
}

Quantity consumed_of(const Portions& consumed, std::string_view capacity, std::string_view driver) {
  const auto bare = [driver](std::string_view name) {
    const std::size_t slash = name.find('/');
    return slash != std::string_view::npos && name.substr(0, slash) == driver
               ? name.substr(slash + 1)
               : name;
  };
  for (const auto& [name, amount] : consumed) {
    if (bare(name) == bare(capacity)) return amount;
  }
  return {};
}

Bytes memory_in(const Portions& portions) {
  const auto memory = std::ranges::find_if(portions, names_memory, &Portions::value_type::first);
  return {memory == portions.end() ? 0 : in_thousandths(memory->second) / 1000};
}

std::string_view Stock::Item::label() const {
  if (hami) return hami->uuid;
  const std::string_view uuid = text_attribute(*this, "uuid");
  return uuid.empty() ? device->name : uuid;
}

Stock::Stock(const Mirror& mirror, const Settings& settings) {
  for (const auto& [name, node] : mirror.nodes) {
    const NodeId id = shelves_.add({node, settings.pool.matches(node->labels)});
    nodes_.emplace(node->meta.name, id);
    if (node->hami && settings.gpu_resource == kNvidiaGpu) add_hami(id);
  }
  add_slices(mirror);
  number_models();
  for (const NodeId id : shelves_.ids()) number_gpus(id, settings);
}

void Stock::add_hami(NodeId id) {
  Shelf& shelf = shelves_[id];
  shelf.source = Shelf::Source::kHami;
  if (!shelf.node->hami) return;
  for (const HamiGpu& gpu : shelf.node->hami->gpus) {
    const std::string_view problem = gpu.is_usable ? "" : "is unhealthy, cordoned or in MIG mode";
    items_.add({.hami = &gpu, .node = id, .problem = problem, .is_gpu = true});
    shelf.devices.push_back(devices_.add({.capacities = {gpu.memory_mib, gpu.cores, gpu.slots}}));
  }
}

/// A driver that changes a pool publishes all its slices anew, under a higher generation.
void Stock::add_slices(const Mirror& mirror) {
  using Slices = std::vector<std::shared_ptr<const ResourceSlice>>;
  std::map<std::pair<std::string_view, std::string_view>, Slices> pools;
  for (const auto& [name, slice] : mirror.slices) {
    Slices& newest = pools[{slice->driver, slice->pool}];
    if (!newest.empty() && newest.front()->generation < slice->generation) newest.clear();
    if (newest.empty() || newest.front()->generation == slice->generation) newest.push_back(slice);
  }
  for (const auto& [name, slices] : pools) {
    const bool is_whole = std::ssize(slices) == slices.front()->slices;
    for (const auto& slice : slices) {
      std::string_view problem = is_whole ? "" : "is in a pool that is still being published";
      if (!slice->meta.problem.empty()) problem = "is in a ResourceSlice that cannot be read";
      for (const Device& device : slice->devices) add_device(slice, device, problem);
    }
  }
}

void Stock::add_device(const std::shared_ptr<const ResourceSlice>& slice, const Device& device,
                       std::string_view problem) {
  const auto id = static_cast<DeviceId>(items_.size());
  if (const auto [known, is_new] = ids_.try_emplace({slice->driver, slice->pool, device.name}, id);
      !is_new) {
    items_[known->second].problem = "is published twice";
    return;
  }
  const auto& [node, selector] = device.reach;
  Item& item = items_[items_.add({slice, &device})];
  item.node = find_node(node);
  item.problem = device.problem.empty() ? problem : device.problem;
  item.is_gpu = is_whole_gpu(item);
  berth::Device& added = devices_[devices_.add({})];
  if (device.is_shareable) {
    for (const Capacity* capacity : capacities_of(device)) {
      added.capacities.push_back(in_thousandths(capacity->value));
    }
  }
  if (item.node) shelves_[*item.node].devices.push_back(id);
  if (!node.empty()) return;
  for (Shelf& shelf : shelves_) {
    if (!selector || selector->matches(shelf.node->labels, shelf.node->meta.name)) {
      shelf.devices.push_back(id);
    }
  }
}

/// Those that are alike come together, and to tell more apart only costs time.
void Stock::number_models() {
  const auto are_alike = [](const Item& a, const Item& b) {
    if (a.hami != nullptr && b.hami != nullptr) {
      return a.hami->memory_mib == b.hami->memory_mib && a.hami->cores == b.hami->cores;
    }
    return a.device != nullptr && b.device != nullptr &&
           a.device->is_shareable == b.device->is_shareable &&
           a.device->capacities == b.device->capacities;
  };
  const Item* last = nullptr;
  for (Item& item : items_) {
    if (last) item.model = last->model + (are_alike(*last, item) ? 0 : 1);
    last = &item;
  }
}

void Stock::number_gpus(NodeId id, const Settings& settings) {
  Shelf& shelf = shelves_[id];
  if (!shelf.is_in_pool) return;
  for (const DeviceId device : shelf.devices) {
    Item& item = items_[device];
    if (item.is_gpu && !item.hami && shelf.source == Shelf::Source::kHami) {
      item.is_gpu = false;
      item.problem = "is also handed out by HAMi";
    }
    if (!item.is_gpu || !item.problem.empty()) continue;
    if (shelf.gpus == kMaxGpusPerNode) {
      item.problem = "is beyond the most GPUs that a node may have";
      continue;
    }
    devices_[device].gpu = shelf.gpus++;
    shelf.gpu_memory = std::max(shelf.gpu_memory, memory_of(item));
  }
  if (shelf.source == Shelf::Source::kHami) return;
  const std::int64_t offered = shelf.node->allocatable.of(settings.gpu_resource);
  const auto is_gpu = [&](DeviceId device) { return items_[device].is_gpu; };
  shelf.is_double_offer = offered > 0 && std::ranges::any_of(shelf.devices, is_gpu);
  has_double_offers_ |= shelf.is_double_offer;
  if (shelf.gpus == 0) {
    shelf.gpus = static_cast<int>(std::min<std::int64_t>(offered, kMaxGpusPerNode));
    return;
  }
  shelf.source = Shelf::Source::kClaims;
  shelf.serves_resource = offered >= shelf.gpus;
}

std::optional<NodeId> Stock::find_node(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? std::nullopt : std::optional(found->second);
}

Portion Stock::portion_of(DeviceId device, const Portions& consumed) const {
  const Device& published = *items_[device].device;
  if (!published.is_shareable) return {};
  Portion part{Portion::Kind::kPart};
  for (const Capacity* capacity : capacities_of(published)) {
    part.amounts.push_back(
        in_thousandths(consumed_of(consumed, capacity->name, items_[device].slice->driver)));
  }
  return !part.amounts.empty() && part.amounts == devices_[device].capacities ? Portion{} : part;
}

Portion Stock::portion_of(DeviceId device, const HamiShare& share) const {
  const HamiGpu& gpu = *items_[device].hami;
  if (is_exclusive(share, gpu) || share.memory_mib >= gpu.memory_mib) return {};
  return {Portion::Kind::kPart, {share.memory_mib, share.cores, 1}};
}

std::optional<Grant> Stock::grant_of(const DeviceResult& result) const {
  const auto found = ids_.find({result.driver, result.pool, result.device});
  if (found == ids_.end() || result.admin_access) return std::nullopt;
  const DeviceId id = found->second;
  return Grant{id, result.share_id.empty() ? Portion{} : portion_of(id, result.consumed)};
}

std::optional<Grant> Stock::grant_of(const HamiShare& share, NodeId node) const {
  for (const DeviceId id : shelves_[node].devices) {
    const HamiGpu* const gpu = items_[id].hami;
    if (gpu != nullptr && gpu->uuid == share.uuid) return Grant{id, portion_of(id, share)};
  }
  return std::nullopt;
}

}  // namespace berth::kube
