#include "berth/sim/links/alike_domains.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

namespace berth {

AlikeDomains::AlikeDomains(const Network& network, const Catalog& catalog,
                           const Bandwidths& bandwidths)
    : network_(network), kinds_(catalog.kinds().size()), samples_(network.size()) {
  std::vector<std::size_t> makeup;
  for (int level = 0; level <= network.top(); ++level) {
    absl::flat_hash_map<std::vector<std::size_t>, DomainId> known;
    for (const DomainId domain : network.within(network.root(), level)) {
      if (level == 0) {
        const NodeId node = network.nodes(domain).front();
        makeup = {index_of(catalog.kind_of()[node]), bandwidths.wiring_of(node)};
      } else {
        makeup.clear();
        for (const DomainId part : network.within(domain, level - 1)) {
          makeup.push_back(index_of(samples_[part]));
        }
        std::ranges::sort(makeup);
      }
      samples_[domain] = known.try_emplace(makeup, domain).first->second;
    }
  }
}

std::span<const AlikeDomains::Alike> AlikeDomains::within(DomainId domain, int level) {
  const auto [entry, is_new] = parts_.try_emplace({domain, level});
  if (is_new) {
    std::map<DomainId, std::int64_t> counts;
    for (const DomainId part : network_.within(domain, level)) ++counts[samples_[part]];
    for (const auto& [sample, count] : counts) entry->second.push_back({sample, count});
  }
  return entry->second;
}

}  // namespace berth
