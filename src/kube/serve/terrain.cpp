#include "berth/kube/serve/terrain.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/queue_directory.hpp"

namespace berth::kube {
namespace {

/// For a driver that states no limit. It is more than a node's pods could ever mount.
constexpr std::int64_t kManyAttachments = 1 << 20;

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
    : words_(std::move(words)), tiers_(tiers_of(mirror, settings)) {
  cluster_.resource_names.assign(words_.resources.begin(), words_.resources.end());
  cluster_.tiers = tiers_.tiers();
  for (const auto& [name, node] : mirror.nodes) {
    add_node(ids_[name] = nodes_.add({node, settings.pool.matches(node->labels)}), mirror,
             settings);
  }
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
  added.gpus =
      static_cast<int>(std::min<std::int64_t>(has.of(settings.gpu_resource), kMaxGpusPerNode));
  added.gpu_model = object.labels.value(settings.gpu_resource + ".product");
  added.capacity.cpu = {has.of(kCpu)};
  added.capacity.memory = {has.of(kMemory)};
  std::ranges::transform(words_.resources, added.capacity.named.begin(), [&](const auto& name) {
    return Count{capacity_for(name, object, mirror)};
  });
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

std::optional<NodeId> Terrain::find(const std::string& node) const {
  const auto found = ids_.find(node);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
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
