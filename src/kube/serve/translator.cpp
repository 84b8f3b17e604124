// What a pod takes, and its rules. Which nodes it may use is in sieves.cpp.

#include "berth/kube/serve/translator.hpp"

#include <algorithm>

#include "berth/kube/objects/volume_filter.hpp"

namespace berth::kube {
namespace {

/// A `ScheduleAnyway` spread has no weight of its own. This is the most that a term may have.
constexpr int kSpreadWeight = 100;

/// Without a selector it matches nobody.
berth::Selector engine_selector(const std::optional<Selector>& selector,
                                std::optional<std::vector<std::string>> spaces) {
  if (!selector) return {.spaces = std::vector<std::string>()};
  berth::Selector compiled{.spaces = std::move(spaces)};
  for (const auto& [key, op, values] : selector->requirements) {
    using enum Requirement::Operator;
    compiled.tests.push_back({key, values, op == kNotIn || op == kDoesNotExist});
  }
  return compiled;
}

berth::HostPort engine_port(const HostPort& port) {
  static constexpr std::array kProtocols{"TCP", "UDP", "SCTP"};
  return {static_cast<std::uint16_t>(port.port),
          kProtocols.at(static_cast<std::size_t>(port.protocol)), port.address};
}

/// No other user of the claim may be anywhere.
void use_alone(const std::string& claim, Rules& rules) {
  const std::string key = std::string(kSoleUserOf) + claim;
  rules.identity.labels.emplace_back(key, "yes");
  rules.anti_affinity.push_back({{{{key, {"yes"}}}}, Terrain::engine_key(kEverywhere)});
}

}  // namespace

Neighbours Translator::neighbours_of(const PodTerm& term) const {
  std::optional<std::vector<std::string>> spaces = term.namespaces;
  if (term.namespace_selector && term.namespace_selector->requirements.empty()) {
    spaces.reset();
  } else if (term.namespace_selector) {
    for (const auto& [name, space] : mirror_.namespaces) {
      if (term.namespace_selector->matches(space.labels)) spaces->push_back(name);
    }
  }
  return {engine_selector(term.selector, std::move(spaces)),
          Terrain::engine_key(term.topology_key)};
}

Rules Translator::standing_rules_of(const Pod& pod) const {
  Rules rules;
  if (const Vocabulary& words = terrain_.words(); words.selects_pods) {
    rules.identity = {.space = pod.meta.ns, .terminating = pod.meta.terminating};
    for (std::size_t i = 0; i < pod.labels->size(); ++i) {
      const auto [key, value] = (*pod.labels)[i];
      if (words.label_keys.contains(key)) rules.identity.labels.emplace_back(key, value);
    }
  }
  for (const HostPort& port : pod.rules->ports) rules.ports.push_back(engine_port(port));
  for (const PodTerm& term : pod.rules->anti_affinity) {
    rules.anti_affinity.push_back(neighbours_of(term));
  }
  return rules;
}

void Translator::add_wishes(const Pod& pod, Rules& rules) {
  for (const PodTerm& term : pod.rules->affinity) rules.affinity.push_back(neighbours_of(term));
  for (const PodTerm& term : pod.rules->preferences) {
    rules.leanings.push_back({neighbours_of(term), term.weight});
  }
  for (const Spread& spread : pod.rules->spreads) {
    Neighbours among{engine_selector(spread.selector, std::vector{pod.meta.ns}),
                     Terrain::engine_key(spread.topology_key)};
    if (spread.required) {
      rules.spreads.push_back(
          {std::move(among), spread.max_skew, spread.min_domains, counted_by(spread, pod.filter)});
    } else {
      rules.leanings.push_back({std::move(among), -kSpreadWeight});
    }
  }
}

berth::Request Translator::takings_of(const Pod& pod, Rules& rules) const {
  const Amounts& asked = *pod.request;
  const std::vector<std::string>& names = terrain_.cluster().resource_names;
  berth::Request request;
  request.gpus = static_cast<int>(
      std::min<std::int64_t>(asked.of(settings_.gpu_resource), kMaxGpusPerNode + 1));
  request.resources = {{asked.of(kCpu)}, {asked.of(kMemory)}};
  request.resources.named.reserve(names.size());
  for (const std::string& name : names) request.resources.named.push_back({asked.of(name)});

  for (const auto& [claim, driver, exclusive] : attachments(pod, mirror_.storage)) {
    const auto name = std::ranges::find(names, std::string(kAttachmentsOf) + driver);
    if (name != names.end()) ++request.resources.named[name - names.begin()].count;
    if (exclusive) use_alone(claim, rules);
  }
  return request;
}

Shape Translator::finish(berth::Request request, Rules rules) {
  if (request.gpus > 0) request.share = kWholeGpu;
  std::ranges::sort(rules.identity.labels);
  if (rules != Rules{}) request.rules = berth::Shared(std::move(rules));
  return intern(std::move(request));
}

Shape Translator::waiting(const Pod& pod) {
  Rules rules = standing_rules_of(pod);
  add_wishes(pod, rules);
  berth::Request request = takings_of(pod, rules);
  request.constraint = sieve_for(pod.filter).constraint;
  if (!pod.claims.empty()) request.constraint.nodes = reach_of(pod);
  return finish(std::move(request), std::move(rules));
}

Shape Translator::seated(const Pod& pod, NodeId node) {
  Rules rules = standing_rules_of(pod);
  berth::Request request = takings_of(pod, rules);
  if (!terrain_.is_in_pool(node)) request = {};
  request.gpus = std::min(request.gpus, terrain_.cluster()[node].gpus);
  return finish(std::move(request), std::move(rules));
}

}  // namespace berth::kube
