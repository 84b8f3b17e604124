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
  const auto [known, is_new] = reaches_.try_emplace({pod.filter.get(), pod.meta.uid});
  if (!is_new) return known->second;
  const VolumeFilter volumes(pod, mirror_.storage);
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

std::string Translator::count_refusals(const NodeFilter& filter,
                                       const VolumeFilter* volumes) const {
  std::map<std::string, std::int64_t> nodes;
  for (const NodeId id : terrain_.ids()) {
    const Node& node = terrain_.node(id);
    std::optional<std::string> why =
        terrain_.is_in_pool(id) ? filter.refusal(node) : "is outside berth's pool";
    if (!why && volumes) why = volumes->refusal(node);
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

std::string Translator::refusals(const Pod& pod) {
  if (!pod.claims.empty()) {
    const VolumeFilter volumes(pod, mirror_.storage);
    return count_refusals(*pod.filter, volumes.hold() ? nullptr : &volumes);
  }
  std::optional<std::string>& known = sieve_for(pod.filter).refusals;
  if (!known) known = count_refusals(*pod.filter, nullptr);
  return *known;
}

}  // namespace berth::kube
