#include "berth/kube/objects/disruption.hpp"

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

/// Returns the generation that the status is of.
int read_status(const Json& json, DisruptionBudget& budget) {
  int observed = 0;
  const auto add = [&](std::string_view pod, const Json&) { budget.disrupted.emplace_back(pod); };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "disruptionsAllowed") budget.allowed = value.count();
    if (key == "observedGeneration") observed = value.count();
    if (key == "disruptedPods") value.fields(add);
  });
  return observed;
}

}  // namespace

void read_object(const Json& json, PriorityClass& priority) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, priority.meta);
    if (key == "value") priority.value = value.whole();
    if (key == "globalDefault") priority.is_default = value.flag();
    if (key == "preemptionPolicy") priority.may_preempt = value.text() != "Never";
  });
}

void read_object(const Json& json, DisruptionBudget& budget) {
  std::int64_t generation = 0;
  int observed = 0;
  const auto select = [&](const Json& value) { budget.selector = read_selector(value); };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") generation = read_meta(value, budget.meta).generation;
    if (key == "spec") value.field("selector", select);
    if (key == "status") observed = read_status(value, budget);
  });
  if (observed < generation) budget.allowed = 0;
}

}  // namespace berth::kube
