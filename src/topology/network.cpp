#include "berth/topology/network.hpp"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>

namespace berth {
namespace {

/// For each level, a number for each node that it shares with just those of its domain. Numbers
/// rise with each domain's first node.
std::vector<std::vector<std::uint32_t>> number_domains(const Cluster& cluster) {
  const std::size_t count = cluster.nodes.size();
  const std::size_t tiers = cluster.tiers.size();
  std::vector numbers(tiers + 2, std::vector<std::uint32_t>(count));
  for (std::size_t level = tiers + 1; level-- > 0;) {
    absl::flat_hash_map<std::tuple<std::uint32_t, std::size_t, std::string>, std::uint32_t> known;
    for (std::uint32_t node = 0; node < count; ++node) {
      numbers[level][node] = node;
      // The widest label that it has, at this level or below.
      for (std::size_t below = level; below > 0; --below) {
        const std::string_view value = cluster.nodes[node].label(cluster.tiers[below - 1].name);
        if (value.empty()) continue;
        numbers[level][node] =
            known.try_emplace({numbers[level + 1][node], below, std::string(value)}, node)
                .first->second;
        break;
      }
    }
  }
  return numbers;
}

}  // namespace

Network::Network(const Cluster& cluster) : cluster_(cluster), own_domain_(cluster.nodes.size()) {
  const std::vector<std::vector<std::uint32_t>> numbers = number_domains(cluster);
  for (const NodeId node : own_domain_.ids()) order_.push_back(node);
  for (const auto& number : std::span(numbers).subspan(1, cluster.tiers.size())) {
    std::ranges::stable_sort(order_, {}, [&](NodeId node) { return number[index_of(node)]; });
  }

  std::vector<DomainId> below(order_.size());
  for (const auto& number : numbers) {
    const int level = static_cast<int>(level_starts_.size());
    level_starts_.push_back(size());
    for (std::uint32_t i = 0; i < order_.size(); ++i) {
      if (i == 0 || number[index_of(order_[i])] != number[index_of(order_[i - 1])]) {
        domains_.add({level, static_cast<DomainId>(size()), i});
      }
      const DomainId domain = root();
      ++domains_[domain].nodes;
      (level == 0 ? own_domain_[order_[i]] : domains_[below[i]].parent) = domain;
      below[i] = domain;
    }
  }
  if (order_.empty()) domains_.add({static_cast<int>(numbers.size()) - 1});
  level_starts_.push_back(size());
}

DomainId Network::domain_of(NodeId node, int level) const {
  DomainId domain = own_domain_[node];
  for (; level > 0; --level) domain = parent(domain);
  return domain;
}

std::pair<std::size_t, std::size_t> Network::bounds_within(DomainId domain, int level) const {
  const std::span<const NodeId> members = nodes(domain);
  if (members.empty()) return {level_starts_[level], level_starts_[level + 1]};
  return {index_of(domain_of(members.front(), level)),
          index_of(domain_of(members.back(), level)) + 1};
}

std::string_view Network::name(DomainId domain) const {
  const Node& first = cluster_[nodes(domain).front()];
  const std::string_view label =
      level(domain) == 0 ? "" : first.label(cluster_.name_of_level(level(domain)));
  return label.empty() ? first.name : label;
}

DomainId Network::joining(DomainId a, DomainId b) const {
  while (a != b) {
    DomainId& lower = level(a) <= level(b) ? a : b;
    lower = parent(lower);
  }
  return a;
}

}  // namespace berth
