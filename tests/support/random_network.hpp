#pragma once

// Tiers and wishes for closeness in a random world, and what they mean, said the obvious way.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "berth/model/named.hpp"
#include "berth/topology/machines.hpp"
#include "support/random_world.hpp"

namespace berth {

/// Adds up to two tiers, whose domains are scattered over the nodes, and links to some machines.
inline void add_network(RandomWorld& world, Cluster& cluster) {
  cluster.tiers = {{"leaf"}, {"spine"}};
  cluster.tiers.resize(world.pick({0, 1, 2, 2}));
  const auto links =
      find_named(machines(), world.pick({"dgx-1", "bridged-pairs", "dgx-h100"}))->links();
  const bool has_links = world.below(2) == 0;
  const int leaves = 1 + world.below(5);
  for (Node& node : cluster.nodes) {
    const int leaf = world.below(leaves);
    node.labels.emplace_back("leaf", std::to_string(leaf));
    node.labels.emplace_back("spine", std::to_string(leaf / 2));
    std::ranges::sort(node.labels);
    if (has_links && node.gpus == links->gpus) node.links = links;
  }
}

inline void add_closeness(RandomWorld& world, const Cluster& cluster, Demand& demand) {
  const auto level = [&] {
    return world.below(3) == 0 ? std::optional(world.below(cluster.top_level())) : std::nullopt;
  };
  demand.closeness = {level(), level()};
  for (Role& role : demand.roles) {
    if (world.below(3) > 0) continue;
    role.groups = {world.pick({2, 2, 3}), {level(), level()}};
    role.workers *= role.groups.size;
    role.elastic *= role.groups.size;
  }
}

inline std::string plain_domain(const Cluster& cluster, const Node& node, int level) {
  return level == 0 ? node.name : std::string(node.label(cluster.name_of_level(level)));
}

inline std::size_t plain_span(const Cluster& cluster, std::span<const Seat> seats, int level) {
  std::set<std::string> domains;
  for (const Seat& seat : seats) domains.insert(plain_domain(cluster, cluster[seat.node], level));
  return domains.size();
}

/// Whether the job and each of its groups keep to one domain of the level that `wish` gives.
inline bool is_as_close(const Cluster& cluster, const Demand& demand, std::span<const Seat> seats,
                        std::optional<int> Closeness::* wish) {
  const auto holds = [&](const Closeness& closeness, std::span<const Seat> some) {
    return plain_span(cluster, some, (closeness.*wish).value_or(cluster.top_level())) == 1;
  };
  if (!holds(demand.closeness, seats)) return false;
  for (const Role& role : demand.roles) {
    for (int rank = 0; rank < role.workers; rank += role.groups.size) {
      if (!holds(role.groups.closeness, seats.subspan(rank, role.groups.size))) return false;
    }
    seats = seats.subspan(role.workers);
  }
  return true;
}

/// How many such workers the node would take, up to `enough`.
inline int plain_room(PlainNode node, const Request& request, int enough) {
  const Ask ask{.resources = request.resources};
  int workers = 0;
  for (; workers < enough && node.fits(request); ++workers) {
    Seat seat{{}, &ask, request.share_of(node.node->gpu_memory).value_or(Share{})};
    for (std::uint16_t gpu = 0; std::cmp_less(seat.gpus.size(), request.gpus); ++gpu) {
      if (node.gpus[gpu] >= seat.share) seat.gpus.push_back(gpu);
    }
    node.add(seat, -1);
  }
  return workers;
}

/// Whether one domain of `level` has room for the role, with its groups as close as they must be.
inline bool has_room_within(const Cluster& cluster, const std::vector<PlainNode>& nodes,
                            const Role& role, std::optional<int> level) {
  const int top = cluster.top_level();
  const int group_level = role.groups.closeness.require.value_or(top);
  std::map<std::string, std::map<std::string, int>> rooms;
  for (const PlainNode& node : nodes) {
    rooms[plain_domain(cluster, *node.node, level.value_or(top))][plain_domain(
        cluster, *node.node, group_level)] += plain_room(node, role.request, role.workers);
  }
  return std::ranges::any_of(rooms, [&](const auto& domain) {
    int groups = 0;
    for (const auto& [name, room] : domain.second) groups += room / role.groups.size;
    return groups * role.groups.size >= role.workers;
  });
}

}  // namespace berth
