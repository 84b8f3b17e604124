#include "berth/kube/objects/queue_tree.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/queue_directory.hpp"
#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

constexpr std::string_view kRoot = "root";
/// Far above any cluster, and low enough that a thousand such claims can be added up as shares.
constexpr std::int64_t kMaxGpus = 1'000'000;

void refuse_node_groups(const Json& json) {
  json.fields([](std::string_view, const Json& affinity) {
    affinity.field("requiredDuringSchedulingIgnoredDuringExecution", [](const Json& groups) {
      if (!groups.texts().empty()) groups.note_unimplemented();
    });
  });
}

void read_spec(const Json& json, VolcanoQueue& queue) {
  const auto guarantee = [&](const Json& value) { queue.guarantee = read_amounts(value); };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "parent") queue.parent = value.text();
    if (key == "weight") queue.weight = std::max(value.count(), 1);
    if (key == "priority") queue.priority = value.whole();
    if (key == "reclaimable") queue.reclaimable = value.flag();
    if (key == "capability") queue.capability = read_amounts(value);
    if (key == "deserved") queue.deserved = read_amounts(value);
    if (key == "guarantee") value.field("resource", guarantee);
    if (key == "affinity") refuse_node_groups(value);
  });
}

Quota smaller(const Quota& a, const Quota& b) {
  return {std::min(a.gpus, b.gpus), std::min(a.cpu, b.cpu), std::min(a.memory, b.memory)};
}

Quota larger(const Quota& a, const Quota& b) { return a + b - smaller(a, b); }

/// To Volcano, a capability of no CPUs or no memory is no limit, but one of no GPUs is.
Quota to_cap(const Amounts& capability, std::string_view gpu_resource) {
  Quota cap = to_quota(capability, gpu_resource);
  if (!capability.find(gpu_resource)) cap.gpus = Share::unlimited();
  if (cap.cpu == Millicores{}) cap.cpu = Millicores::unlimited();
  if (cap.memory == Bytes{}) cap.memory = Bytes::unlimited();
  return cap;
}

}  // namespace

Quota to_quota(const Amounts& amounts, std::string_view gpu_resource) {
  return {std::min(amounts.of(gpu_resource), kMaxGpus) * kWholeGpu,
          {amounts.of(kCpu)},
          {amounts.of(kMemory)}};
}

void read_object(const Json& json, VolcanoQueue& queue) {
  const auto state = [&](const Json& value) {
    queue.open = value.is_empty_text() || value.text() == "Open";
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, queue.meta);
    if (key == "spec") read_spec(value, queue);
    if (key == "status") value.field("state", state);
  });
}

QueueTree::QueueTree(std::span<const VolcanoQueue* const> objects, std::string_view gpu_resource) {
  const VolcanoQueue fallback{.meta = {.name = std::string(kDefaultQueue)}};
  std::map<std::string_view, const VolcanoQueue*> by_name{{kDefaultQueue, &fallback}};
  for (const VolcanoQueue* object : objects) by_name[object->meta.name] = object;
  by_name.erase(kRoot);

  std::map<std::string_view, std::vector<const VolcanoQueue*>> by_parent;
  for (const auto& [name, object] : by_name) {
    by_parent[object->parent.empty() ? kRoot : object->parent].push_back(object);
  }
  for (const VolcanoQueue* object : by_parent[kRoot]) add(*object, std::nullopt, gpu_resource);
  for (std::size_t next = 0; next < queues_.size(); ++next) {
    const auto parent = static_cast<QueueId>(next);
    const auto children = by_parent.find(queues_[parent].name);
    if (children == by_parent.end()) continue;
    for (const VolcanoQueue* object : children->second) add(*object, parent, gpu_resource);
  }
  for (const auto& [name, object] : by_name) {
    if (ids_.contains(name)) continue;
    add(*object, std::nullopt, gpu_resource);
    limits_[ids_.find(name)->second].refusal = fmt::format(
        "queue {} has the parent {}, which {}", echo(name), echo(object->parent),
        by_name.contains(object->parent) ? "does not lead up to the root" : "does not exist");
  }
  settle_amounts();
}

void QueueTree::add(const VolcanoQueue& object, std::optional<QueueId> parent,
                    std::string_view gpu_resource) {
  const Meta& meta = object.meta;
  Limits limits = parent ? limits_[*parent] : Limits{};
  if (!object.open || meta.terminating)
    limits.refusal = fmt::format("queue {} is closed", echo(meta.name));
  if (!meta.problem.empty())
    limits.refusal = fmt::format("queue {}: {}", echo(meta.name), meta.problem);
  for (const auto& [resource, most] : object.capability.entries) {
    if (resource != kCpu && resource != kMemory && resource != gpu_resource) {
      limits.uncounted.push_back(resource);
    }
  }
  limits_.add(std::move(limits));
  children_.add(0);
  if (parent) ++children_[*parent];
  ids_[meta.name] = queues_.add({.name = meta.name,
                                 .parent = parent,
                                 .weight = static_cast<double>(object.weight),
                                 .priority = object.priority,
                                 .guarantee = to_quota(object.deserved, gpu_resource),
                                 .keep = to_quota(object.guarantee, gpu_resource),
                                 .cap = to_cap(object.capability, gpu_resource),
                                 .reclaimable = object.reclaimable});
}

void QueueTree::settle_amounts() {
  IdVector<QueueId, Quota> ceilings(queues_.size());
  for (const QueueId id : queues_.ids()) {
    const Queue& queue = queues_[id];
    ceilings[id] = smaller(queue.cap, queue.parent ? ceilings[*queue.parent] : Quota::unlimited());
  }
  IdVector<QueueId, Queue> under(queues_.size());
  for (const QueueId id : queues_.ids() | std::views::reverse) {
    Queue& queue = queues_[id];
    queue.keep = smaller(larger(queue.keep, under[id].keep), ceilings[id]);
    queue.guarantee =
        smaller(larger(larger(queue.guarantee, queue.keep), under[id].guarantee), ceilings[id]);
    if (!queue.parent) continue;
    Queue& sums = under[*queue.parent];
    sums.keep = smaller(sums.keep + queue.keep, Quota::unlimited());
    sums.guarantee = smaller(sums.guarantee + queue.guarantee, Quota::unlimited());
  }
}

std::optional<QueueId> QueueTree::find(std::string_view name) const {
  const auto found = ids_.find(name.empty() ? kDefaultQueue : name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> QueueTree::refusal(std::string_view name, const Amounts& request) const {
  const std::optional<QueueId> id = find(name);
  if (name == kRoot || (id && children_[*id] > 0)) {
    return fmt::format("queue {} has queues under it; name one of those",
                       echo(id ? queues_[*id].name : name));
  }
  if (!id) return fmt::format("queue {} does not exist", echo(name));
  const Limits& limits = limits_[*id];
  if (!limits.refusal.empty()) return limits.refusal;
  for (const std::string& resource : limits.uncounted) {
    if (request.of(resource) == 0) continue;
    return fmt::format(
        "queue {} or one above it caps {}, which berth's queues do not count; remove that from its "
        "capability",
        echo(queues_[*id].name), resource);
  }
  return std::nullopt;
}

}  // namespace berth::kube
