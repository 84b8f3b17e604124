#include "berth/sim/domains.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "berth/placement/tiers/ranks.hpp"

namespace berth {

bool requires_closeness(const Demand& demand) {
  return demand.closeness.require || std::ranges::any_of(demand.roles, [](const Role& role) {
           return role.groups.closeness.require.has_value();
         });
}

DomainCounts domains_spanned(const Network& network, std::span<const Seat> seats) {
  DomainCounts counts;
  for (int level = 0; level < network.top(); ++level) {
    counts.push_back(domains_spanned(network, seats, level));
  }
  return counts;
}

DomainCounts free_domains(const Network& network, const Ledger& ledger) {
  const Cluster& cluster = ledger.catalog().cluster();
  const auto has_gpus = [&](NodeId node) { return cluster[node].gpus > 0; };
  const auto is_free = [&](NodeId node) {
    return ledger.index().cohort_of(node).state.whole == cluster[node].gpus;
  };
  DomainCounts counts(network.top());
  for (int level = 0; level < network.top(); ++level) {
    for (const DomainId domain : network.within(network.root(), level)) {
      const std::span<const NodeId> nodes = network.nodes(domain);
      if (std::ranges::all_of(nodes, is_free) && std::ranges::any_of(nodes, has_gpus) &&
          (level == 0 || !cluster[nodes.front()].label(cluster.name_of_level(level)).empty())) {
        ++counts[level];
      }
    }
  }
  return counts;
}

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
