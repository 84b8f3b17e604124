// The translator's node sets: which nodes a pod may use, and which it would rather.

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/objects/volume_filter.hpp"
#include "berth/kube/serve/translator.hpp"

namespace berth::kube {
namespace {

/// A message has room for so many reasons.
constexpr std::size_t kMostRefusals = 4;
/// Far above any sum of weights, and far below overflow.
constexpr std::int64_t kMostWeight = 1 << 24;

std::vector<Preference> preferences_of(const NodeFilter& filter, const Terrain& terrain) {
  std::map<std::int64_t, NodeSet> by_score;
  for (const NodeId id : terrain.ids()) {
    if (const std::int64_t score = filter.score(terrain.node(id)); score != 0) {
      by_score[std::clamp(score, -kMostWeight, kMostWeight)].insert(id);
    }
  }
  std::vector<Preference> preferences;
  preferences.reserve(by_score.size());
  for (auto& [score, nodes] : by_score) {
    preferences.push_back({berth::Shared(std::move(nodes)), static_cast<int>(score)});
  }
  return preferences;
}

}  // namespace

berth::Shared<NodeSet> Translator::nodes_that(absl::FunctionRef<bool(NodeId)> pass) const {
  NodeSet nodes;
  for (const NodeId id : terrain_.ids()) {
    if (pass(id)) nodes.insert(id);
  }
  if (nodes.size() == terrain_.cluster().nodes.size()) return {};
  return berth::Shared(std::move(nodes));
}

Translator::Sieve& Translator::sieve_for(const Shared<NodeFilter>& filter) {
  const auto [place, is_new] = sieves_.try_emplace(filter);
  if (is_new) {
    Constraint& constraint = place->second.constraint;
    constraint.nodes = nodes_that(
        [&](NodeId id) { return terrain_.is_in_pool(id) && filter->allows(terrain_.node(id)); });
    constraint.preferred = preferences_of(*filter, terrain_);
  }
  return place->second;
}

berth::Shared<NodeSet> Translator::reach_of(const Pod& pod) {
  const std::uint64_t revision = mirror_.revisions.storage;
  if (std::exchange(reaches_revision_, revision) != revision) reaches_.clear();
  const std::pair own(pod.filter.get(), pod.meta.uid);
  if (const auto known = reaches_.find(own); known != reaches_.end()) return known->second;
  const VolumeFilter volumes(pod, mirror_.storage);
  // Thousands of pods may share one volume, or have disks in a few zones.
  const auto [known, is_new] =
      reaches_.try_emplace({own.first, volumes.ties().value_or(own.second)});
  if (!is_new) return known->second;
  const berth::Shared<NodeSet>& allowed = sieve_for(pod.filter).constraint.nodes;
  return known->second = nodes_that([&](NodeId id) {
           return (!allowed || allowed->contains(id)) && !volumes.refusal(terrain_.node(id));
         });
}

/// The pool counts as part of the pod's node affinity.
berth::Shared<NodeSet> Translator::counted_by(const Spread& spread,
                                              const Shared<NodeFilter>& filter) {
  auto& known = sieve_for(filter).counted.at((spread.honours_affinity ? 1 : 0) +
                                             (spread.honours_taints ? 2 : 0));
  if (known) return *known;
  return known.emplace(nodes_that([&](NodeId id) {
    const Node& node = terrain_.node(id);
    const bool suits = terrain_.is_in_pool(id) && filter->matches_labels(node);
    return (!spread.honours_affinity || suits) &&
           (!spread.honours_taints || filter->tolerates_taints(node));
  }));
}

Shape Translator::narrowed(Shape shape, absl::FunctionRef<bool(NodeId)> pass) {
  const berth::Shared<NodeSet>& allowed = shape->constraint.nodes;
  berth::Request request = *shape;
  request.constraint.nodes =
      nodes_that([&](NodeId id) { return (!allowed || allowed->contains(id)) && pass(id); });
  return intern(std::move(request));
}

Shape Translator::confined(Shape shape, const Network& network, DomainId domain) {
  Shape& known = confined_[{shape, domain}];
  if (!known) known = narrowed(shape, [&](NodeId id) { return network.contains(domain, id); });
  return known;
}

berth::Shared<NodeSet> Translator::overlap(const berth::Shared<NodeSet>& a,
                                           const berth::Shared<NodeSet>& b) {
  if (!b) return a;
  const auto [known, is_new] = overlaps_.try_emplace({a, b});
  if (is_new) {
    known->second =
        nodes_that([&](NodeId id) { return (!a || a->contains(id)) && b->contains(id); });
  }
  return known->second;
}

/// The nodes that reach the devices that its claims have already.
berth::Shared<NodeSet> Translator::reaching_claims(const Tracked& tracked) {
  berth::Shared<NodeSet> nodes;
  for (const TrackedClaim* claim : tracked.claims) {
    if (const Allocation* const allocation = claim ? claim->allocation() : nullptr) {
      nodes = overlap(nodes, outfitter_.reach_of(*allocation));
    }
  }
  return nodes;
}

Translator::Refusal Translator::resource_refusal(NodeId node, bool needs_init_slots) const {
  const Stock::Shelf& shelf = terrain_.stock().shelves()[node];
  if (!shelf.serves_resource) return "offers its GPUs only to ResourceClaims";
  if (needs_init_slots && shelf.node->hami && !settings_.has_init_slots(*shelf.node->hami)) {
    return "has a HAMi from before 2.9, which gives no GPU to an init container";
  }
  return std::nullopt;
}

/// For a pod that asks for the GPU resource.
berth::Shared<NodeSet> Translator::serving_resource(const Pod& pod) {
  const bool needs_slots = pod.hami->needs_init_slots();
  auto& known = serving_.at(needs_slots ? 1 : 0);
  if (known) return *known;
  return known.emplace(nodes_that([&](NodeId id) { return !resource_refusal(id, needs_slots); }));
}

std::string Translator::count_refusals(const NodeFilter& filter,
                                       absl::FunctionRef<Refusal(NodeId)> more) const {
  std::map<std::string, std::int64_t> nodes;
  for (const NodeId id : terrain_.ids()) {
    const Node& node = terrain_.node(id);
    std::optional<std::string> why =
        terrain_.is_in_pool(id) ? filter.refusal(node) : "is outside berth's pool";
    if (!why) why = more(id);
    if (why) ++nodes[*std::move(why)];
  }
  std::vector<std::pair<std::string, std::int64_t>> commonest(nodes.begin(), nodes.end());
  std::ranges::stable_sort(commonest, std::greater{}, [](const auto& it) { return it.second; });
  commonest.resize(std::min(commonest.size(), kMostRefusals));
  std::vector<std::string> parts;
  parts.reserve(commonest.size());
  for (const auto& [why, count] : commonest) {
    parts.push_back(count == 1 ? "1 node " + why : fmt::format("each of {} nodes {}", count, why));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string Translator::refusals(const Tracked& tracked) {
  const Pod& pod = tracked.pod;
  const bool asks_resource = pod.request->of(settings_.gpu_resource) > 0;
  const bool needs_slots = pod.hami->needs_init_slots();
  const DeviceAsk ask = ask_of(tracked);
  const DeviceNeed* const need = ask.empty() ? nullptr : &outfitter_.need_of(ask);
  std::optional<VolumeFilter> volumes;
  if (!pod.claims.empty() && volumes.emplace(pod, mirror_.storage).hold()) volumes.reset();
  const berth::Shared<NodeSet> pinned = reaching_claims(tracked);
  const auto more = [&](NodeId id) -> Refusal {
    if (Refusal why = asks_resource ? resource_refusal(id, needs_slots) : Refusal()) return why;
    if (need != nullptr && need->nodes && !need->nodes->contains(id)) return need->lack;
    if (pinned && !pinned->contains(id)) return "cannot reach the devices that its claim has";
    return volumes ? volumes->refusal(terrain_.node(id)) : Refusal();
  };
  if (!pod.claims.empty() || pinned) return count_refusals(*pod.filter, more);
  const auto [known, is_new] =
      sieve_for(pod.filter).refusals.try_emplace({need, asks_resource, needs_slots});
  if (is_new) known->second = count_refusals(*pod.filter, more);
  return known->second;
}

}  // namespace berth::kube
