#include "berth/kube/serve/terrain.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/queue_directory.hpp"
#include "berth/kube/objects/node_links.hpp"

namespace berth::kube {
namespace {

/// For a driver that states no limit. It is more than a node's pods could ever mount.
constexpr std::int64_t kManyAttachments = 1 << 20;

/// For the log.
constexpr std::size_t kMostNodeNotes = 8;

ListedGpu listed_gpu(const Stock::Item& item) {
  const bool is_usable = item.problem.empty();
  if (item.hami) return {item.hami->uuid, item.hami->type, {}, item.hami->index, is_usable};
  const auto* const index =
      std::get_if<std::int64_t>(item.device->attribute(item.slice->driver + "/index"));
  return {
      text_attribute(item, "uuid"), text_attribute(item, "productName"),
      text_attribute(item, "resource.kubernetes.io/pciBusID"),
      index != nullptr && std::in_range<int>(*index) ? std::optional<int>(*index) : std::nullopt,
      is_usable};
}

NetworkTiers tiers_of(const Mirror& mirror, const Settings& settings) {
  std::vector<const Node*> nodes;
  nodes.reserve(mirror.nodes.size());
  for (const auto& [name, node] : mirror.nodes) nodes.push_back(node.get());
  if (!mirror.hyper_nodes.empty()) {
    std::vector<const HyperNode*> hyper_nodes;
    hyper_nodes.reserve(mirror.hyper_nodes.size());
    for (const auto& [name, one] : mirror.hyper_nodes) hyper_nodes.push_back(&one);
    return {nodes, hyper_nodes};
  }
  std::vector<std::string> keys = settings.tiers;
  const auto is_in_clique = [](const Node* node) { return node->labels.has(kCliqueLabel); };
  if (keys.empty() && std::ranges::any_of(nodes, is_in_clique)) keys.emplace_back(kCliqueLabel);
  return {nodes, keys};
}

std::int64_t capacity_for(std::string_view resource, const Node& node, const Mirror& mirror) {
  if (!resource.starts_with(kAttachmentsOf)) return node.allocatable.of(resource);
  const auto csi = mirror.csi_nodes.find(node.meta.name);
  if (csi == mirror.csi_nodes.end()) return kManyAttachments;
  const auto limit = csi->second.limits.find(resource.substr(kAttachmentsOf.size()));
  return limit == csi->second.limits.end() ? kManyAttachments : limit->second;
}

}  // namespace

Terrain::Terrain(const Mirror& mirror, const Settings& settings, Vocabulary words)
    : words_(std::move(words)),
      tiers_(tiers_of(mirror, settings)),
      stock_(mirror, settings),
      notes_(tiers_.notes()) {
  cluster_.resource_names.assign(words_.resources.begin(), words_.resources.end());
  cluster_.tiers = tiers_.tiers();
  for (const NodeId id : ids()) add_node(id, mirror, settings);
  if (!stock_.items().empty()) add_devices();
  add_queues(mirror, settings);
}

void Terrain::add_node(NodeId id, const Mirror& mirror, const Settings& settings) {
  const Node& object = node(id);
  berth::Node& added = cluster_.nodes.emplace_back();
  added.name = object.meta.name;
  added.labels = tiers_.domains_of(index_of(id));
  for (const std::string& key : words_.topology_keys) {
    if (key == kEverywhere || object.labels.has(key)) {
      added.labels.emplace_back(engine_key(key), object.labels.value(key));
    }
  }
  std::ranges::sort(added.labels);
  added.capacity = {.named = std::vector<Count>(words_.resources.size())};
  if (!is_in_pool(id)) return;

  const Amounts& has = object.allocatable;
  added.gpus = stock_.shelves()[id].gpus;
  added.gpu_memory = stock_.shelves()[id].gpu_memory;
  added.gpu_model = object.labels.value(settings.gpu_resource + ".product");
  added.capacity.cpu = {has.of(kCpu)};
  added.capacity.memory = {has.of(kMemory)};
  std::ranges::transform(words_.resources, added.capacity.named.begin(), [&](const auto& name) {
    return Count{capacity_for(name, object, mirror)};
  });
}

void Terrain::add_devices() {
  cluster_.devices = stock_.devices();
  NodeLinks links;
  std::map<std::vector<DeviceId>, std::size_t> attachments;
  for (const NodeId id : ids()) {
    const Stock::Shelf& shelf = stock_.shelves()[id];
    berth::Node& added = cluster_.nodes[index_of(id)];
    added.devices = shelf.devices;
    std::vector<DeviceId> attached;
    std::vector<ListedGpu> gpus;
    for (const DeviceId device : shelf.devices) {
      const Stock::Item& item = stock_.items()[device];
      if (!item.node) attached.push_back(device);
      if (item.is_gpu) gpus.push_back(listed_gpu(item));
    }
    const std::size_t number = attachments.try_emplace(attached, attachments.size()).first->second;
    added.labels.emplace_back(engine_key(kOwnDevices), added.name);
    added.labels.emplace_back(engine_key(kAttachedDevices), std::to_string(number));
    if (shelf.is_double_offer) added.labels.emplace_back(engine_key(kDoubleOffer), added.name);
    std::ranges::sort(added.labels);

    if (shelf.node->hami && !shelf.node->hami->problem.empty() && notes_.size() < kMostNodeNotes) {
      notes_.push_back(fmt::format("node {}: {}", added.name, shelf.node->hami->problem));
    }
    if (shelf.gpus == 0 || shelf.source == Stock::Shelf::Source::kPlugin) continue;
    added.links = links.of(*shelf.node, gpus);
    if (added.gpu_model.empty()) added.gpu_model = gpus.front().model;
  }
  notes_.insert(notes_.end(), links.notes().begin(), links.notes().end());
}

void Terrain::add_queues(const Mirror& mirror, const Settings& settings) {
  if (settings.queues) {
    queues_ = *settings.queues;
  } else if (mirror.has_volcano_queues) {
    std::vector<const VolcanoQueue*> objects;
    objects.reserve(mirror.queues.size());
    for (const auto& [name, queue] : mirror.queues) objects.push_back(&queue);
    queues_ = tree_.emplace(objects, settings.gpu_resource).queues();
  } else {
    queues_.add({std::string(kDefaultQueue)});
    for (const std::string& name : words_.queues) {
      if (name != kDefaultQueue) queues_.add({name});
    }
  }
  for (const QueueId id : queues_.ids()) {
    leaves_.emplace(queues_[id].name, id);
    if (const auto parent = queues_[id].parent) leaves_.erase(queues_[*parent].name);
  }
  strays_ = queues_.add({"(none)"});
}

QueueId Terrain::queue(std::string_view name) const {
  const auto found = leaves_.find(name.empty() ? kDefaultQueue : name);
  return found == leaves_.end() ? strays_ : found->second;
}

std::optional<std::string> Terrain::queue_refusal(std::string_view queue,
                                                  const Amounts& request) const {
  if (tree_) return tree_->refusal(queue, request);
  if (this->queue(queue) != strays_) return std::nullopt;
  const std::string_view name = queue.empty() ? kDefaultQueue : queue;
  if (std::ranges::count(queues_, name, &Queue::name) > 0) {
    return fmt::format("queue {} has queues under it; name one of those", echo(name));
  }
  return fmt::format("queue {} is not in berth's queue file", echo(name));
}

}  // namespace berth::kube
