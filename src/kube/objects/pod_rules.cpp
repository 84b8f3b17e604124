#include "berth/kube/objects/pod_rules.hpp"

#include <algorithm>

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

/// Adds the pod's own values for those of `keys` that it has, unless the API server has done so.
void narrow(std::optional<Selector>& selector, const std::vector<std::string>& keys,
            Requirement::Operator op, const LabelSet& labels) {
  if (!selector) return;
  std::vector<Requirement>& all = selector->requirements;
  for (const std::string& key : keys) {
    const std::optional<std::string_view> value = labels.find(key);
    if (!value) continue;
    Requirement more{key, op, {std::string(*value)}};
    const auto place = std::ranges::lower_bound(all, more);
    if (place == all.end() || *place != more) all.insert(place, std::move(more));
  }
}

bool read_honour(const Json& json) {
  return json.one_of<bool>({{"Honor", true}, {"Ignore", false}});
}

std::pair<Spread, std::vector<std::string>> read_spread(const Json& json) {
  Spread spread;
  std::vector<std::string> same_keys;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "labelSelector") spread.selector = read_selector(value);
    if (key == "matchLabelKeys") same_keys = value.texts();
    if (key == "topologyKey") spread.topology_key = value.text();
    if (key == "maxSkew") spread.max_skew = value.count();
    if (key == "minDomains") spread.min_domains = value.count();
    if (key == "nodeAffinityPolicy") spread.honours_affinity = read_honour(value);
    if (key == "nodeTaintsPolicy") spread.honours_taints = read_honour(value);
    if (key != "whenUnsatisfiable") return;
    spread.required = value.one_of<bool>({{"DoNotSchedule", true}, {"ScheduleAnyway", false}});
  });
  return {std::move(spread), std::move(same_keys)};
}

}  // namespace

bool PodTerm::matches(const LabelSet& labels, std::string_view ns,
                      const LabelSet& ns_labels) const {
  const bool in_reach = std::ranges::find(namespaces, ns) != namespaces.end() ||
                        (namespace_selector && namespace_selector->matches(ns_labels));
  return in_reach && selector && selector->matches(labels);
}

RulesReader::Term RulesReader::read_term(const Json& json) {
  Term read;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "labelSelector") read.term.selector = read_selector(value);
    if (key == "namespaces") read.term.namespaces = value.texts();
    if (key == "namespaceSelector") read.term.namespace_selector = read_selector(value);
    if (key == "topologyKey") read.term.topology_key = value.text();
    if (key == "matchLabelKeys") read.same_keys = value.texts();
    if (key == "mismatchLabelKeys") read.other_keys = value.texts();
  });
  return read;
}

void RulesReader::read_affinity(const Json& json, bool away) {
  const auto read_preference = [&](const Json& item) {
    Term read;
    int weight = 0;
    item.fields([&](std::string_view key, const Json& value) {
      if (key == "weight") weight = value.count();
      if (key == "podAffinityTerm") read = read_term(value);
    });
    read.term.weight = away ? -weight : weight;
    preferences_.push_back(std::move(read));
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "requiredDuringSchedulingIgnoredDuringExecution") {
      (away ? anti_affinity_ : affinity_) = value.list(read_term);
    } else if (key == "preferredDuringSchedulingIgnoredDuringExecution") {
      value.items(read_preference);
    } else {
      value.note_unimplemented();
    }
  });
}

void RulesReader::read_spreads(const Json& json) { spreads_ = json.list(read_spread); }

PodRules RulesReader::finish(const Meta& meta, const LabelSet& labels) && {
  using enum Requirement::Operator;
  const auto settle = [&](std::vector<Term>& drafts) {
    std::vector<PodTerm> terms;
    for (auto& [term, same_keys, other_keys] : drafts) {
      if (term.namespaces.empty() && !term.namespace_selector) term.namespaces = {meta.ns};
      // The API server works these in once, and later changes of label do not count.
      if (meta.version.empty()) {
        narrow(term.selector, same_keys, kIn, labels);
        narrow(term.selector, other_keys, kNotIn, labels);
      }
      terms.push_back(std::move(term));
    }
    return terms;
  };
  PodRules rules{{}, settle(affinity_), settle(anti_affinity_), settle(preferences_)};
  std::ranges::stable_partition(rules.preferences,
                                [](const PodTerm& one) { return one.weight > 0; });
  for (auto& [spread, same_keys] : spreads_) {
    narrow(spread.selector, same_keys, kIn, labels);
    rules.spreads.push_back(std::move(spread));
  }
  return rules;
}

}  // namespace berth::kube
