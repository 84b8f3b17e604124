// What a pod takes, and its rules. Which nodes it may use is in sieves.cpp.

#include "berth/kube/serve/translator.hpp"

#include <algorithm>

#include "berth/kube/objects/volume_filter.hpp"
#include "berth/placement/devices/outfitting.hpp"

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
  if (request.gpus > 0) request.share = kWholeGpu;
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
  std::ranges::sort(rules.identity.labels);
  if (rules != Rules{}) request.rules = berth::Shared(std::move(rules));
  return intern(std::move(request));
}

/// The device plugin chooses GPUs without regard to claims, so no node has pods of both kinds.
void Translator::keep_offers_apart(bool claims_gpus, bool asks_resource, Rules& rules) const {
  if (!terrain_.stock().has_double_offers()) return;
  const std::string key(kDoubleOffer);
  if (claims_gpus) rules.identity.labels.emplace_back(key, "yes");
  if (asks_resource) rules.anti_affinity.push_back({{{{key, {"yes"}}}}, Terrain::engine_key(key)});
}

bool Translator::has_claimed_gpu(const Grants& grants) const {
  return std::ranges::any_of(grants, [&](const Grant& grant) {
    const Stock::Item& item = terrain_.stock().items()[grant.device];
    return item.is_gpu && item.device != nullptr;
  });
}

/// Whichever devices the claim is given, all its pods must reach them.
void Translator::keep_with_sharers(const TrackedClaim& claim, Rules& rules) {
  if (!claim.seen) return;
  const DeviceNeed& need = outfitter_.need_of({.claims = {claim.seen->spec}});
  if (!need.may_be_bounded) return;
  const std::string key = "user of the devices of " + claim.key;
  rules.identity.labels.emplace_back(key, "yes");
  rules.affinity.push_back(
      {{{{key, {"yes"}}}},
       Terrain::engine_key(need.may_be_local ? kOwnDevices : kAttachedDevices)});
}

Shape Translator::asking(const Pod& pod, const DeviceAsk& ask, Rules rules,
                         const berth::Shared<NodeSet>& nodes) {
  add_wishes(pod, rules);
  berth::Request request = takings_of(pod, rules);
  request.constraint = sieve_for(pod.filter).constraint;
  berth::Shared<NodeSet>& allowed = request.constraint.nodes;
  if (!pod.claims.empty()) allowed = reach_of(pod);
  allowed = overlap(allowed, nodes);
  if (request.gpus > 0) allowed = overlap(allowed, serving_resource(pod));
  if (!ask.empty()) {
    const DeviceNeed& need = outfitter_.need_of(ask);
    allowed = overlap(allowed, need.nodes);
    if (!need.is_plain) request.devices = need.order;
    if (ask.hami || request.gpus == 0) {
      request.gpus = need.gpus;
      request.share = need.share;
      request.gpu_memory = need.gpu_memory;
    }
  }
  keep_offers_apart(!ask.empty() && outfitter_.need_of(ask).claims_gpus,
                    pod.request->of(settings_.gpu_resource) > 0, rules);
  return finish(std::move(request), std::move(rules));
}

Shape Translator::waiting(const Tracked& tracked, const Bearers& bearers) {
  Rules rules = standing_rules_of(tracked.pod);
  for (const TrackedClaim* claim : tracked.claims) {
    if (bearers.contains(claim)) keep_with_sharers(*claim, rules);
  }
  return asking(tracked.pod, ask_of(tracked, bearers), std::move(rules), reaching_claims(tracked));
}

Shape Translator::moving(const Tracked& tracked) {
  const Pod& pod = tracked.pod;
  const Controller& controller = pod.terms->controller;
  if (controller.uid.empty() || controller.kind == "DaemonSet" || controller.kind == "Node" ||
      pod.hold() || (!pod.claims.empty() && VolumeFilter(pod, mirror_.storage).hold())) {
    return nullptr;
  }
  const std::optional<DeviceAsk> ask = ask_anew(tracked);
  if (!ask) return nullptr;
  if (!ask->empty()) {
    const DeviceNeed& need = outfitter_.need_of(*ask);
    if (!need.problem.empty() || !need.faults.empty()) return nullptr;
  }
  return asking(pod, *ask, standing_rules_of(pod), {});
}

std::int64_t Translator::gpus_asked(const Tracked& tracked) {
  const std::int64_t stated = tracked.pod.request->of(settings_.gpu_resource);
  const DeviceAsk ask = ask_of(tracked);
  return stated > 0 || ask.empty() ? stated : outfitter_.need_of(ask).gpus;
}

/// GPUs that are held by name count in place of any that the pod asks for.
void Translator::take_grants(const Grants& grants, berth::Request& request) const {
  if (grants.empty()) return;
  // One of HAMi's that may not be used has no number, and stands for no other.
  if (terrain_.stock().items()[grants.front().device].hami != nullptr) {
    request.gpus = 0;
    request.share = {};
  }
  const Seat seat = seat_with(terrain_.cluster(), {}, {}, grants);
  if (seat.gpus.empty()) return;
  const auto is_whole = [&](std::uint16_t gpu) { return seat.share_of(gpu) >= kWholeGpu; };
  const bool are_whole = std::ranges::all_of(seat.gpus, is_whole);
  request.gpus = are_whole ? static_cast<int>(seat.gpus.size()) : 1;
  request.share = std::min(seat.share_of(seat.gpus.front()), kWholeGpu);
  if (!are_whole && seat.gpus.size() > 1) {
    request.devices = berth::Shared(DeviceOrder{.most_gpu = seat.gpu_volume()});
  }
}

Shape Translator::seated(const Pod& pod, NodeId node, const Grants& grants) {
  Rules rules = standing_rules_of(pod);
  berth::Request request = takings_of(pod, rules);
  if (!terrain_.is_in_pool(node)) request = {};
  request.gpus = std::min(request.gpus, terrain_.cluster()[node].gpus);
  if (request.gpus == 0) request.share = {};
  take_grants(grants, request);
  keep_offers_apart(has_claimed_gpu(grants), pod.request->of(settings_.gpu_resource) > 0, rules);
  return finish(std::move(request), std::move(rules));
}

Shape Translator::holding(const Grants& grants) {
  berth::Request request;
  take_grants(grants, request);
  Rules rules;
  keep_offers_apart(has_claimed_gpu(grants), false, rules);
  return finish(std::move(request), std::move(rules));
}

}  // namespace berth::kube
