#include "berth/kube/objects/node_filter.hpp"

#include <algorithm>

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

bool tolerated(const NodeFilter& filter, const Taint& taint) {
  return std::ranges::any_of(filter.tolerations,
                             [&](const Toleration& one) { return one.tolerates(taint); });
}

const Taint* forbidding_taint(const NodeFilter& filter, const Node& node) {
  for (const Taint& taint : node.taints) {
    if (taint.effect != Effect::kPreferNoSchedule && !tolerated(filter, taint)) return &taint;
  }
  return nullptr;
}

bool is_cordoned_off(const NodeFilter& filter, const Node& node) {
  static const Taint cordon{"node.kubernetes.io/unschedulable"};
  return node.cordoned && !tolerated(filter, cordon);
}

NodePreference read_preference(const Json& json) {
  NodePreference preference;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "weight") preference.weight = value.count();
    if (key == "preference") preference.term = read_node_term(value);
  });
  return preference;
}

}  // namespace

bool Toleration::tolerates(const Taint& taint) const {
  using enum Operator;
  if ((effect && effect != taint.effect) || (!key.empty() && key != taint.key)) return false;
  if (op == kExists) return true;
  if (op == kEqual) return value == taint.value;
  const auto number = to_integer(taint.value);
  const auto bound = to_integer(value);
  return number && bound && (op == kGreater ? *number > *bound : *number < *bound);
}

bool NodeFilter::matches_labels(const Node& node) const {
  return selector.matches(node.labels) &&
         (!affinity || affinity->matches(node.labels, node.meta.name));
}

bool NodeFilter::tolerates_taints(const Node& node) const {
  return forbidding_taint(*this, node) == nullptr;
}

bool NodeFilter::allows(const Node& node) const {
  return node.meta.problem.empty() && !is_cordoned_off(*this, node) && tolerates_taints(node) &&
         matches_labels(node);
}

std::optional<std::string> NodeFilter::refusal(const Node& node) const {
  if (!node.meta.problem.empty()) return "cannot be read: " + node.meta.problem;
  if (is_cordoned_off(*this, node)) return "is cordoned";
  if (const Taint* taint = forbidding_taint(*this, node)) {
    return "has the taint " + describe(*taint) + ", which the pod does not tolerate";
  }
  if (const Requirement* unmet = selector.unmet(node.labels)) {
    return "lacks the label " + describe(*unmet) + " of the pod's nodeSelector";
  }
  if (affinity && !matches_labels(node)) {
    return "is outside the pod's node affinity: " + describe(*affinity);
  }
  return std::nullopt;
}

std::int64_t NodeFilter::score(const Node& node) const {
  std::int64_t met = 0;
  std::int64_t all = 0;
  for (const auto& [weight, term] : preferences) {
    all += weight;
    if (term.matches(node.labels, node.meta.name)) met += weight;
  }
  const auto is_avoided = [&](const Taint& taint) {
    return taint.effect == Effect::kPreferNoSchedule && !tolerated(*this, taint);
  };
  return met - (all + 1) * std::ranges::count_if(node.taints, is_avoided);
}

Toleration read_toleration(const Json& json) {
  using enum Toleration::Operator;
  Toleration toleration;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "key") toleration.key = value.text();
    if (key == "value") toleration.value = value.text();
    if (key == "effect" && !value.is_empty_text()) toleration.effect = read_effect(value);
    if (key != "operator") return;
    toleration.op = value.one_of<Toleration::Operator>(
        {{"Equal", kEqual}, {"", kEqual}, {"Exists", kExists}, {"Gt", kGreater}, {"Lt", kLess}});
  });
  return toleration;
}

void read_node_affinity(const Json& json, NodeFilter& filter) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "requiredDuringSchedulingIgnoredDuringExecution") {
      filter.affinity = read_node_selector(value);
    } else if (key == "preferredDuringSchedulingIgnoredDuringExecution") {
      filter.preferences = value.list(read_preference);
    } else {
      value.note_unimplemented();
    }
  });
}

}  // namespace berth::kube
