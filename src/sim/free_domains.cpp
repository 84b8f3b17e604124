#include "berth/sim/free_domains.hpp"

#include <algorithm>
#include <span>

namespace berth {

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

}  // namespace berth
