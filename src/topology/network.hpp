#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include "berth/model/cluster.hpp"

namespace berth {

/// Some nodes that are close: one node, those under one switch of some tier, or the whole cluster.
enum class DomainId : std::uint32_t {};

/// A cluster's domains, as a tree.
///
/// Domains of one name under different parents are different domains. Where a node has no label for
/// a tier, its domain there holds no more than the one below.
class Network {
 public:
  /// `cluster` must outlive the network.
  explicit Network(const Cluster& cluster);

  int top() const { return cluster_.top_level(); }
  bool has_tiers() const { return top() > 1; }

  std::size_t size() const { return domains_.size(); }
  DomainId root() const { return static_cast<DomainId>(size() - 1); }
  int level(DomainId domain) const { return domains_[domain].level; }
  /// The root is its own.
  DomainId parent(DomainId domain) const { return domains_[domain].parent; }
  DomainId domain_of(NodeId node, int level = 0) const;
  bool contains(DomainId domain, NodeId node) const {
    return domain_of(node, level(domain)) == domain;
  }
  /// Neighbours stand together, and otherwise in the cluster's order.
  std::span<const NodeId> nodes(DomainId domain) const {
    return std::span(order_).subspan(domains_[domain].first, domains_[domain].nodes);
  }
  /// Those of `level` that make up `domain`, which is of that level or above.
  auto within(DomainId domain, int level) const {
    const auto [first, end] = bounds_within(domain, level);
    return std::views::iota(first, end) |
           std::views::transform([](std::size_t index) { return static_cast<DomainId>(index); });
  }
  /// The label of the domain's nodes for its tier, or else the name of the first.
  std::string_view name(DomainId domain) const;

  /// The narrowest domain that holds both.
  DomainId joining(DomainId a, DomainId b) const;

 private:
  struct Domain {
    int level = 0;
    DomainId parent{};
    /// In `order_`.
    std::uint32_t first = 0;
    std::uint32_t nodes = 0;
  };

  std::pair<std::size_t, std::size_t> bounds_within(DomainId domain, int level) const;

  const Cluster& cluster_;
  std::vector<NodeId> order_;
  /// Level by level, each in the order of `order_`.
  IdVector<DomainId, Domain> domains_;
  std::vector<std::size_t> level_starts_;
  IdVector<NodeId, DomainId> own_domain_;
};

}  // namespace berth
