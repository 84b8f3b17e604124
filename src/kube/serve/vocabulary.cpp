#include "berth/kube/serve/vocabulary.hpp"

#include <utility>

#include "berth/kube/objects/volume_filter.hpp"

namespace berth::kube {
namespace {

class Learner {
 public:
  Learner(Vocabulary& words, const Mirror& mirror, const Settings& settings)
      : words_(words), mirror_(mirror), settings_(settings) {}

  bool has_grown() const { return has_grown_; }

  void queue(std::string_view name) {
    // Otherwise it is not the pods that say which queues there are.
    if (!settings_.queues && !mirror_.has_volcano_queues && !name.empty()) add(words_.queues, name);
  }

  void pod(const Tracked& tracked) {
    const Pod& pod = tracked.pod;
    const bool may_start = tracked.waits() && !pod.hold();
    if (!may_start && !tracked.takes_room() && tracked.nominee.empty()) return;
    for (const auto& [resource, amount] : pod.request->entries) {
      if (resource == kCpu || resource == kMemory || resource == settings_.gpu_resource) continue;
      if (words_.offered.contains(resource)) add(words_.resources, resource);
    }
    for (const Attachment& one : attachments(pod, mirror_.storage)) attachment(one);
    for (const PodTerm& one : pod.rules->anti_affinity) term(one);
    if (!tracked.is_ours) return;
    queue(pod.membership->queue);
    if (!may_start && !(settings_.defrag.enabled && pod.membership->movable)) return;
    for (const PodTerm& one : pod.rules->affinity) term(one);
    for (const PodTerm& one : pod.rules->preferences) term(one);
    for (const Spread& one : pod.rules->spreads) neighbours(one.selector, one.topology_key);
  }

 private:
  void add(Vocabulary::Names& names, std::string_view name) {
    if (names.contains(name)) return;
    names.emplace(name);
    has_grown_ = true;
  }

  void raise(bool& flag) { has_grown_ |= !std::exchange(flag, true); }

  void attachment(const Attachment& one) {
    if (!one.driver.empty()) add(words_.resources, std::string(kAttachmentsOf) + one.driver);
    if (one.exclusive) add(words_.topology_keys, kEverywhere);
  }

  void neighbours(const std::optional<Selector>& selector, std::string_view topology_key) {
    raise(words_.selects_pods);
    add(words_.topology_keys, topology_key);
    if (!selector) return;
    for (const Requirement& one : selector->requirements) add(words_.label_keys, one.key);
  }

  void term(const PodTerm& one) {
    neighbours(one.selector, one.topology_key);
    if (one.namespace_selector && !one.namespace_selector->requirements.empty()) {
      raise(words_.selects_namespaces);
    }
  }

  Vocabulary& words_;
  const Mirror& mirror_;
  const Settings& settings_;
  bool has_grown_ = false;
};

}  // namespace

Vocabulary Vocabulary::of(const Tracker& tracker, const Mirror& mirror, const Settings& settings) {
  Vocabulary words;
  for (const auto& [name, node] : mirror.nodes) {
    if (!settings.pool.matches(node->labels)) continue;
    for (const auto& [resource, amount] : node->allocatable.entries) {
      if (amount > 0) words.offered.insert(resource);
    }
  }
  // Or the first pod would call for a new engine.
  if (words.offered.contains(kPodSlots)) words.resources.emplace(kPodSlots);
  for (const auto& [serial, unit] : tracker.units()) words.learn(unit, mirror, settings);
  return words;
}

bool Vocabulary::learn(const Unit& unit, const Mirror& mirror, const Settings& settings) {
  Learner learner(*this, mirror, settings);
  if (unit.group) learner.queue(unit.group->queue);
  for (const Tracked* tracked : unit.pods) {
    if (tracked->is_live()) learner.pod(*tracked);
  }
  return learner.has_grown();
}

}  // namespace berth::kube
