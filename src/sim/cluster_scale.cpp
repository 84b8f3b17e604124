#include "berth/sim/cluster_scale.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <tuple>

namespace berth {
namespace {

auto hardware(const Node& node) {
  const auto& [cpu, memory, named] = node.capacity;
  return std::tie(node.gpus, node.gpu_model, node.gpu_memory, cpu, memory, named);
}

auto hardware_and_labels(const Node& node) {
  return std::tuple_cat(hardware(node), std::tie(node.labels));
}

/// Spaces each kind of node evenly along `order`, so that every prefix has its share of each, as
/// in Sainte-Laguë's method for seats. Returns the number of nodes of the rarest kind.
template <class Kind>
std::size_t interleave(std::vector<std::size_t>& order, const std::vector<Node>& nodes,
                       Kind (*kind_of)(const Node&)) {
  std::map<Kind, std::vector<std::size_t>> kinds;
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

ClusterScale::ClusterScale(const Cluster& original)
    : original_(original), order_(original.nodes.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  const std::size_t rarest = interleave(order_, original.nodes, hardware_and_labels);
  period_ = (order_.size() + rarest - 1) / rarest;
  // A label such as the host's name makes each node a kind of its own, which spaces nothing.
  interleave(order_, original.nodes, hardware);
}

Cluster ClusterScale::with_nodes(std::size_t count) const {
  std::vector<std::size_t> copies(order_.size(), count / order_.size());
  for (std::size_t i = 0; i < count % order_.size(); ++i) ++copies[order_[i]];
  Cluster cluster{.resource_names = original_.resource_names};
  cluster.nodes.reserve(count);
  for (std::size_t node = 0; node < copies.size(); ++node) {
    for (std::size_t copy = 0; copy < copies[node]; ++copy) {
      cluster.nodes.push_back(original_.nodes[node]);
      if (copy > 0) cluster.nodes.back().name += '#' + std::to_string(copy);
    }
  }
  return cluster;
}

}  // namespace berth
