#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/kube/serve/devices/stock.hpp"
#include "berth/kube/serve/vocabulary.hpp"

namespace berth::kube {

/// What is fixed for an engine's life: the nodes, their devices, the network and the queues as they
/// were at one moment. It refers to nothing that it was made from.
///
/// Nodes outside the pool are in the cluster with no capacity, because rules count their pods.
class Terrain {
 public:
  Terrain(const Mirror& mirror, const Settings& settings, Vocabulary words);

  const Vocabulary& words() const { return words_; }
  const Cluster& cluster() const { return cluster_; }
  const NetworkTiers& tiers() const { return tiers_; }
  const Queues& queues() const { return queues_; }

  const Stock& stock() const { return stock_; }
  /// What was stated of the network or of links, and could not be used.
  const std::vector<std::string>& notes() const { return notes_; }

  auto ids() const { return stock_.shelves().ids(); }
  const Node& node(NodeId id) const { return *stock_.shelves()[id].node; }
  bool is_in_pool(NodeId id) const { return stock_.shelves()[id].is_in_pool; }
  std::optional<NodeId> find(const std::string& node) const { return stock_.find_node(node); }

  /// Why nothing that asks so much may start in that queue, or nothing.
  std::optional<std::string> queue_refusal(std::string_view queue, const Amounts& request) const;
  /// What runs in a queue that there is no more is counted in one of its own.
  QueueId queue(std::string_view name) const;

  /// The key under which the engine's nodes have this label. No tier has such a name.
  static std::string engine_key(std::string_view label) { return "label " + std::string(label); }

 private:
  void add_node(NodeId id, const Mirror& mirror, const Settings& settings);
  void add_devices();
  void add_queues(const Mirror& mirror, const Settings& settings);

  Vocabulary words_;
  NetworkTiers tiers_;
  Stock stock_;
  std::vector<std::string> notes_;
  Cluster cluster_;
  std::optional<QueueTree> tree_;
  Queues queues_;
  std::map<std::string, QueueId, std::less<>> leaves_;
  QueueId strays_{};
};

}  // namespace berth::kube
