#include "berth/sim/cluster_scale.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "berth/topology/network.hpp"

namespace berth {
namespace {

auto hardware(const Node& node) {
  const auto& [cpu, memory, named] = node.capacity;
  return std::tie(node.gpus, node.gpu_model, node.gpu_memory, cpu, memory, named, node.links);
}

bool is_tier(const Cluster& cluster, std::string_view key) {
  return std::ranges::count(cluster.tiers, key, &Tier::name) > 0;
}

Node copy_of(const Cluster& cluster, std::size_t position, std::size_t copy) {
  Node node = cluster.nodes[position];
  if (copy == 0) return node;
  const std::string suffix = '#' + std::to_string(copy);
  node.name += suffix;
  for (auto& [key, value] : node.labels) {
    if (is_tier(cluster, key) && !value.empty()) value += suffix;
  }
  return node;
}

/// Spaces each kind of node evenly along `order`, so that every prefix has its share of each, as
/// in Sainte-Laguë's method for seats. Returns the number of nodes of the rarest kind.
template <class KindOf>
std::size_t interleave(std::vector<std::size_t>& order, const std::vector<Node>& nodes,
                       KindOf kind_of) {
  std::map<decltype(kind_of(nodes.front())), std::vector<std::size_t>> kinds;
  for (const std::size_t node : order) kinds[kind_of(nodes[node])].push_back(node);
  std::vector<double> turn(nodes.size());
  std::size_t rarest = nodes.size();
  for (const auto& [kind, members] : kinds) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      turn[members[i]] = (static_cast<double>(i) + 0.5) / static_cast<double>(members.size());
    }
    rarest = std::min(rarest, members.size());
  }
  std::ranges::sort(order, {}, [&](std::size_t node) { return std::pair(turn[node], node); });
  return rarest;
}

}  // namespace

ClusterScale::ClusterScale(const Cluster& original) : original_(original) {
  const Network network(original);
  for (const NodeId node : network.nodes(network.root())) order_.push_back(index_of(node));
  const auto hardware_and_labels = [&](const Node& node) {
    Labels labels = node.labels;
    std::erase_if(labels, [&](const auto& label) { return is_tier(original, label.first); });
    return std::pair(hardware(node), std::move(labels));
  };
  const std::size_t rarest = interleave(order_, original.nodes, hardware_and_labels);
  period_ = (order_.size() + rarest - 1) / rarest;
  // A label such as the host's name makes each node a kind of its own, which spaces nothing.
  interleave(order_, original.nodes, hardware);
}

Cluster ClusterScale::with_nodes(std::size_t count) const {
  std::vector<std::size_t> copies(order_.size(), count / order_.size());
  for (std::size_t i = 0; i < count % order_.size(); ++i) ++copies[order_[i]];
  Cluster cluster{.resource_names = original_.resource_names, .tiers = original_.tiers};
  cluster.nodes.reserve(count);
  std::vector<std::pair<std::size_t, std::size_t>> listed;
  for (std::size_t node = 0; node < copies.size(); ++node) {
    for (std::size_t copy = 0; copy < copies[node]; ++copy) listed.emplace_back(copy, node);
  }
  // The nodes of a new domain are listed as those of the old one are.
  if (!cluster.tiers.empty()) std::ranges::sort(listed);
  for (const auto& [copy, node] : listed) cluster.nodes.push_back(copy_of(original_, node, copy));
  return cluster;
}

}  // namespace berth
