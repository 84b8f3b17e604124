#include "berth/sim/shuffle.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "berth/topology/network.hpp"

namespace berth {

Cluster shuffled(const Cluster& cluster, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<NodeId> order(cluster.nodes.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<NodeId>(i);
  std::ranges::shuffle(order, random);
  if (!cluster.tiers.empty()) {
    // A policy that is blind to tiers still gains from neighbours that are listed together.
    const Network network(cluster);
    IdVector<DomainId, std::uint64_t> lots(network.size());
    for (std::uint64_t& lot : lots) lot = random();
    for (int level = 1; level < network.top(); ++level) {
      std::ranges::stable_sort(order, {},
                               [&](NodeId node) { return lots[network.domain_of(node, level)]; });
    }
  }
  Cluster result = cluster;
  for (std::size_t i = 0; i < order.size(); ++i) result.nodes[i] = cluster[order[i]];
  return result;
}

}  // namespace berth
