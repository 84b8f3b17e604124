#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "berth/kube/objects/reader.hpp"
#include "berth/kube/serve/engine.hpp"
#include "berth/model/named.hpp"

namespace berth::kube {

/// A pod, as the test knows it. Its name is also its uid.
struct Toy {
  std::string name{};
  int gpus = 1;
  int priority = 0;
  /// With a size, it is in a gang of berth's own dialect.
  std::string gang{};
  int gang_size = 0;
  bool keeps_to_rack = false;
  /// It shares no node with another such.
  bool is_shy = false;
  bool is_foreign = false;
  /// The uid of its controller.
  std::string owner{};
  bool is_movable = false;
  /// In MiB, under HAMi.
  std::int64_t gpu_memory = 0;
  /// It has one of its own name, from a template.
  bool has_claim = false;

  std::string node{};
  std::string phase = "Pending";
  bool terminating = false;

  std::string json() const {
    const std::string gang_marks =
        fmt::format(R"("berth/gang": "{}", "berth/gang-size": "{}", "berth/require": "{}")", gang,
                    gang_size, keeps_to_rack ? "rack" : "");
    const char* const shyness = R"("podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution":
        [{"topologyKey": "host", "labelSelector": {"matchLabels": {"shy": "true"}}}]})";
    return fmt::format(
        R"({{"metadata": {{"name": "{0}", "uid": "{0}", {2}
                           "labels": {{"shy": "{1}", "berth/movable": "{10}"}},
                           "ownerReferences": [{{"uid": "{11}", "controller": true}}],
                           "annotations": {{{3}}}}},
             "spec": {{"schedulerName": "{4}", "nodeName": "{5}", "priority": {6},
                       "affinity": {{{7}}},
                       "containers": [{{"resources": {{"limits": {{"nvidia.com/gpu": {8}{12}}}}}}}]}},
             "status": {{"phase": "{9}"}}}})",
        name, is_shy, terminating ? R"("deletionTimestamp": "2026-01-01T00:00:00Z",)" : "",
        gang_size > 0 ? gang_marks : "", is_foreign ? "other" : "berth", node, priority,
        is_shy ? shyness : "", gpus, phase, is_movable, owner,
        gpu_memory > 0 ? fmt::format(R"(, "nvidia.com/gpumem": {})", gpu_memory) : "");
  }
};

/// An engine with its mirror and tracker, and no API server.
class Playground {
 public:
  explicit Playground(std::string_view order = "berth", Preemption preemption = {})
      : settings{.policy = policies().data(),
                 .order = find_named(orders(), order),
                 .tiers = {"rack"},
                 .preemption = preemption} {}

  void put_node(const std::string& name, int gpus, int rack = 0) {
    mirror.nodes[name] = std::make_shared<Node>(reader_.read<Node>(fmt::format(
        R"({{"metadata": {{"name": "{0}", "labels": {{"host": "{0}", "rack": "{1}"}}}},
             "status": {{"allocatable": {{"pods": 110, "nvidia.com/gpu": {2}}}}}}})",
        name, rack, gpus)));
    ++mirror.revisions.terrain;
  }
  void erase_node(const std::string& name) { mirror.revisions.terrain += mirror.nodes.erase(name); }
  Pod read(const Toy& toy) {
    auto pod = reader_.read<Pod>(toy.json());
    if (toy.has_claim) pod.device_claims = {{toy.name, "template"}};
    return pod;
  }
  void put(const Toy& toy) { tracker.put(read(toy)); }

  /// As after a change to the nodes. An update must follow before anything else changes.
  void rebuild() {
    std::optional<Lessons> lessons = engine ? std::optional(engine->save()) : std::nullopt;
    engine = std::make_unique<Engine>(mirror, tracker, settings, std::move(lessons));
    tracker.touch_all();
  }

  /// One update, which decides nothing if the engine is stale.
  Orders update() {
    if (!engine) rebuild();
    const std::vector<Unit*> units = tracker.take_changed();
    Orders orders = engine->update(units, tracker.claims().take_changed());
    tracker.sweep(units);
    return orders;
  }

  /// Until nothing more is decided.
  Orders settle() {
    Orders all;
    while (!engine || engine->is_stale() || tracker.alarm() == Time{}) {
      if (engine && engine->is_stale()) rebuild();
      const Orders more = update();
      all.starts.insert(all.starts.end(), more.starts.begin(), more.starts.end());
      all.evictions.insert(all.evictions.end(), more.evictions.begin(), more.evictions.end());
    }
    return all;
  }

  const std::string& node_of(const std::string& pod) { return tracker.find(pod)->node(); }

  Settings settings;
  Mirror mirror;
  Tracker tracker{settings};
  std::unique_ptr<Engine> engine;

 private:
  Reader reader_;
};

}  // namespace berth::kube
