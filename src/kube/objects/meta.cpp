#include "berth/kube/objects/meta.hpp"

#include <algorithm>
#include <array>

#include "berth/kube/objects/json.hpp"
#include "berth/kube/objects/quantity.hpp"

namespace berth::kube {
namespace {

bool lasts(std::string_view key) { return key.starts_with("berth/"); }

bool bears_on_scheduling(std::string_view key) {
  static constexpr auto kFamilies = std::to_array<std::string_view>(
      {"scheduling.", "volcano.sh/", "kueue.x-k8s.io/", "nvidia.com/", "gpu-", "pod-group",
       "gang.scheduling.", "yunikorn.apache.org/task-group-name", "batch.kubernetes.io/", "volume.",
       "pv.kubernetes.io/", "hami.io/"});
  return lasts(key) || std::ranges::any_of(kFamilies, [&](std::string_view family) {
           return key.starts_with(family);
         });
}

LabelSet read_annotations(const Json& json) {
  std::vector<LabelSet::Entry> entries;
  json.fields([&](std::string_view key, const Json& value) {
    if (bears_on_scheduling(key)) entries.emplace_back(key, value.text());
  });
  return LabelSet(std::move(entries));
}

void read_owner(const Json& json, Controller& controller) {
  Controller owner;
  bool controls = false;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "kind") owner.kind = value.text();
    if (key == "name") owner.name = value.text();
    if (key == "uid") owner.uid = value.text();
    if (key == "controller") controls = value.flag();
  });
  if (controls) controller = std::move(owner);
}

}  // namespace

Marks read_meta(const Json& json, Meta& meta) {
  Marks marks;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "uid") meta.uid = value.text();
    if (key == "namespace") meta.ns = value.text();
    if (key == "name") meta.name = value.text();
    if (key == "resourceVersion") meta.version = value.text();
    if (key == "creationTimestamp") meta.created = value.time();
    if (key == "deletionTimestamp") meta.terminating = true;
    if (key == "generation") marks.generation = to_integer(value.scalar()).value_or(0);
    if (key == "labels") marks.labels = read_labels(value);
    if (key == "annotations") marks.annotations = read_annotations(value);
    if (key != "ownerReferences") return;
    value.items([&](const Json& owner) { read_owner(owner, marks.controller); });
  });
  return marks;
}

Condition read_condition(const Json& json) {
  Condition condition;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "type") condition.type = value.text();
    if (key == "status") condition.status = value.text();
    if (key == "reason") condition.reason = value.text();
    if (key == "lastTransitionTime") condition.since = value.text();
    if (key == "message") condition.message = value.text();
  });
  return condition;
}

LabelSet lasting_annotations(const LabelSet& annotations) {
  std::vector<LabelSet::Entry> entries;
  for (std::size_t i = 0; i < annotations.size(); ++i) {
    if (lasts(annotations[i].first)) entries.push_back(annotations[i]);
  }
  return LabelSet(std::move(entries));
}

}  // namespace berth::kube
