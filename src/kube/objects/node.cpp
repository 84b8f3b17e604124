#include "berth/kube/objects/node.hpp"

#include <array>

#include <fmt/format.h>

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

Taint read_taint(const Json& json) {
  Taint taint;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "key") taint.key = value.text();
    if (key == "value") taint.value = value.text();
    if (key == "effect") taint.effect = read_effect(value);
  });
  return taint;
}

void read_spec(const Json& json, Node& node) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "unschedulable") node.cordoned = value.flag();
    if (key == "taints") node.taints = value.list(read_taint);
  });
}

void read_status(const Json& json, Node& node) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "allocatable") node.allocatable = read_amounts(value);
    if (key != "conditions") return;
    value.items([&](const Json& item) {
      const Condition condition = read_condition(item);
      if (condition.type == "Ready") node.ready = condition.status == "True";
    });
  });
}

}  // namespace

std::string describe(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     name_of(taint.effect));
}

std::string_view name_of(Effect effect) {
  static constexpr std::array kNames{"NoSchedule", "PreferNoSchedule", "NoExecute"};
  return kNames.at(static_cast<std::size_t>(effect));
}

Effect read_effect(const Json& json) {
  const auto named = [](Effect effect) { return std::pair(name_of(effect), effect); };
  using enum Effect;
  return json.one_of<Effect>({named(kNoSchedule), named(kPreferNoSchedule), named(kNoExecute)});
}

bool Node::schedules_like(const Node& other) const {
  return labels == other.labels && taints == other.taints && allocatable == other.allocatable &&
         cordoned == other.cordoned && hami == other.hami &&
         annotations.find(kNodeLinks) == other.annotations.find(kNodeLinks) &&
         meta.name == other.meta.name && meta.problem == other.meta.problem;
}

void read_object(const Json& json, Node& node) {
  Marks marks;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") marks = read_meta(value, node.meta);
    if (key == "spec") read_spec(value, node);
    if (key == "status") read_status(value, node);
  });
  node.labels = std::move(marks.labels);
  node.annotations = lasting_annotations(marks.annotations);
  node.hami = read_hami_node(marks.annotations);
  node.hami_lock = read_hami_lock(marks.annotations);
  // The annotation outlives the plugin, but the kubelet stops offering its slots.
  if (node.hami && node.allocatable.of(kNvidiaGpu) == 0) {
    for (HamiGpu& gpu : node.hami->gpus) gpu.is_usable = false;
  } else if (node.hami && !node.hami->gpus.empty()) {
    // Another plugin has taken its place if it is GPUs that are offered.
    const std::int64_t offered = node.allocatable.of(kNvidiaGpu);
    const std::int64_t slots = node.hami->gpus.front().slots;
    if (offered <= std::ssize(node.hami->gpus) && slots > 1 && offered % slots != 0)
      node.hami.reset();
  }
}

void read_object(const Json& json, Namespace& ns) {
  json.field("metadata", [&](const Json& value) { ns.labels = read_meta(value, ns.meta).labels; });
}

}  // namespace berth::kube
