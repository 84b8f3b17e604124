#include "berth/kube/serve/formation.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace berth::kube {
namespace {

std::optional<int> tighter(std::optional<int> a, std::optional<int> b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

Verdict refusal_verdict(std::string why) { return {std::string(kPodRefused), std::move(why)}; }

}  // namespace

Formation Formation::of(std::span<Member> members) {
  absl::flat_hash_map<std::pair<Shape, Grouping>, std::size_t> roles;
  for (const Member& member : members)
    roles.try_emplace({member.shape, member.groups}, roles.size());
  std::ranges::stable_sort(members, {}, [&](const Member& member) {
    const auto& [cpu, memory, named] = member.shape->resources;
    return std::tuple(-member.shape->gpus, -cpu.count, -memory.count,
                      roles.at(std::pair(member.shape, member.groups)), member.group_number);
  });
  Formation formation;
  const Member* last = nullptr;
  for (const Member& member : members) {
    if (!last || last->shape != member.shape || last->groups != member.groups) {
      formation.demand.roles.push_back(
          {.workers = 0, .request = *member.shape, .groups = member.groups});
    }
    ++formation.demand.roles.back().workers;
    formation.pods.push_back(member.tracked);
    last = &member;
  }
  return formation;
}

Marshal::Marshal(const Muster& muster, const Terrain& terrain, const Network& network,
                 Translator& translator, const Rations& rations)
    : muster_(muster),
      terrain_(terrain),
      network_(network),
      translator_(translator),
      rations_(rations) {
  for (const Tracked* tracked : muster.staying()) {
    for (Circle* circle : circles_of(tracked->pod)) {
      if (!circle->home) circle->home = terrain.find(tracked->node());
    }
  }
}

std::vector<Marshal::Circle*> Marshal::circles_of(const Pod& pod) {
  std::vector<Circle*> circles;
  if (muster_.is_loose()) return circles;
  const auto join = [&](const Nearness& nearness, std::vector<std::string> key) {
    if (nearness == Nearness{}) return;
    circles.push_back(&circles_.try_emplace(std::move(key), Circle{nearness}).first->second);
  };
  const Membership& member = *pod.membership;
  join(muster_.nearness(), {});
  join(member.task_nearness, {"task", member.task});
  if (member.slice_size > 0) {
    const int slice = pod.rank.value_or(0) / member.slice_size;
    join(member.slice_nearness, {"slice", member.task, std::to_string(slice)});
  }
  const PodGroup* const group = muster_.group();
  if (std::optional<SubGroup> part = group ? group->sub_group_of(pod) : std::nullopt) {
    part->values.insert(part->values.begin(), {"sub-group", std::to_string(part->policy)});
    join(group->sub_groups[part->policy].nearness, std::move(part->values));
  }
  return circles;
}

/// Those that must keep together come first, so that a mere wish cannot stand in their way.
std::vector<Marshal::Ring> Marshal::rings_of(std::span<Tracked* const> pods) {
  std::vector<Ring> rings;
  absl::flat_hash_map<const Circle*, std::size_t> places;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    for (Circle* circle : circles_of(pods[i]->pod)) {
      const auto [place, is_new] = places.try_emplace(circle, rings.size());
      if (is_new) rings.push_back({circle});
      rings[place->second].members.push_back(i);
    }
  }
  std::ranges::stable_partition(
      rings, [](const Ring& ring) { return ring.circle->nearness.require.has_value(); });
  return rings;
}

Shape Marshal::shape_of(const Tracked& tracked, const Bearers& bearers) {
  const Pod& pod = tracked.pod;
  Shape shape = translator_.waiting(tracked, bearers);
  if (const auto target = tracked.move ? terrain_.find(tracked.nominee) : std::nullopt) {
    shape = translator_.narrowed(shape, [&](NodeId node) { return node == target; });
  }
  if (rations_.empty() || pod.claims.empty()) return shape;
  return translator_.narrowed(shape, [&](NodeId node) {
    const auto ration = rations_.find(node);
    return ration == rations_.end() || ration->second.contains(pod.meta.uid);
  });
}

std::optional<Verdict> Marshal::keep_to_homes(std::span<const Ring> rings, Members& members) {
  for (const auto& [circle, indexes] : rings) {
    if (auto why = terrain_.tiers().refusal(circle->nearness)) return refusal_verdict(*why);
    const std::optional<int> level = terrain_.tiers().closeness(circle->nearness).require;
    if (!level) continue;
    const std::optional<NodeId> home = circle->home;
    if (!home) {
      if (!std::exchange(circle->is_founded, true)) continue;
      return Verdict{std::string(kWaitingForPods),
                     "the pod must be near another of its gang, which has yet to start"};
    }
    const DomainId domain = network_.domain_of(*home, *level);
    for (const std::size_t i : indexes) {
      members[i].shape = translator_.confined(members[i].shape, network_, domain);
    }
  }
  return std::nullopt;
}

/// The engine keeps a whole job close, and groups of like workers within it.
std::optional<Verdict> Marshal::gather(std::span<const Ring> rings, Members& members,
                                       Closeness& whole) {
  std::size_t groups = 0;
  for (const auto& [circle, indexes] : rings) {
    Closeness closeness = terrain_.tiers().closeness(circle->nearness);
    if (circle->home) closeness.require.reset();
    if (indexes.size() == members.size()) {
      whole = {tighter(whole.require, closeness.require), tighter(whole.prefer, closeness.prefer)};
      continue;
    }
    if (indexes.size() == 1 || closeness == Closeness{}) continue;
    const Shape shape = members[indexes.front()].shape;
    const auto suits = [&](std::size_t i) {
      return members[i].shape == shape && members[i].group_number == 0;
    };
    if (std::ranges::all_of(indexes, suits)) {
      ++groups;
      for (const std::size_t i : indexes) {
        members[i].groups = {static_cast<int>(indexes.size()), closeness};
        members[i].group_number = groups;
      }
    } else if (closeness.require) {
      return refusal_verdict(
          "a part of the gang must keep within one network domain, but its pods are not alike or "
          "it lies within another such part, which berth does not implement");
    }
  }
  if (whole.require && whole.prefer >= whole.require) whole.prefer.reset();
  return std::nullopt;
}

void Marshal::count_spares(std::span<Tracked* const> spares, Demand& demand) {
  for (const Tracked* spare : spares) {
    const auto role = std::ranges::find(demand.roles, *translator_.waiting(*spare), &Role::request);
    if (role != demand.roles.end() && role->groups.size == 1) ++role->elastic;
  }
}

std::variant<Formation, Verdict> Marshal::form(std::span<Tracked* const> pods,
                                               std::span<Tracked* const> spares) {
  Members members;
  members.reserve(pods.size());
  const Bearers bearers = bearers_among(pods);
  for (Tracked* tracked : pods) {
    if (!muster_.is_loose() && tracked->pod.membership->slice_size > 0 && !tracked->pod.rank) {
      return refusal_verdict("the gang has slices, but a pod without a rank; add berth/rank");
    }
    members.push_back({tracked, shape_of(*tracked, bearers)});
  }
  const std::vector<Ring> rings = rings_of(pods);
  Closeness whole;
  if (auto verdict = keep_to_homes(rings, members)) return *std::move(verdict);
  if (auto verdict = gather(rings, members, whole)) return *std::move(verdict);
  Formation formation = Formation::of(members);
  formation.demand.closeness = whole;
  formation.is_confined = std::ranges::any_of(
      rings, [](const Ring& ring) { return ring.circle->home && ring.circle->nearness.require; });
  count_spares(spares, formation.demand);
  return formation;
}

}  // namespace berth::kube
