#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/model/devices.hpp"
#include "berth/model/links.hpp"
#include "berth/model/resources.hpp"

namespace berth {

/// Key and value pairs, sorted by key, each key once.
using Labels = std::vector<std::pair<std::string, std::string>>;

/// Well above any machine or NVLink rack that is scheduled as one node.
inline constexpr int kMaxGpusPerNode = 1024;

struct Node {
  std::string name{};
  int gpus = 0;
  std::string gpu_model{};
  /// Of each GPU; zero when it is not known.
  Bytes gpu_memory{};
  Resources capacity{Millicores::unlimited(), Bytes::unlimited()};
  Labels labels{};
  /// Of just so many GPUs, or null if it is not known. Nodes that are alike share one.
  std::shared_ptr<const LinkGraph> links{};
  /// Those that its workers can use, which other nodes may have too. All of its GPUs or none.
  std::vector<DeviceId> devices{};

  /// Empty if it has none.
  std::string_view label(std::string_view key) const {
    const auto found = std::ranges::find(labels, key, &Labels::value_type::first);
    return found == labels.end() ? std::string_view() : found->second;
  }
};

/// One level of the network, such as the leaf switches.
struct Tier {
  /// Also the key of the label that names a node's domain in this tier.
  std::string name{};
  /// For each GPU, between the nodes of one domain, in the units of `Link::bandwidth`.
  std::optional<double> bandwidth{};
};

/// The tier whose domains are joined by NVLink switches, as a GB200 rack is.
inline constexpr std::string_view kNvLinkTier = "nvlink";

struct Cluster {
  /// Ties between nodes go to the earlier one.
  std::vector<Node> nodes{};
  std::vector<std::string> resource_names{};
  /// The narrowest first.
  std::vector<Tier> tiers{};
  IdVector<DeviceId, Device> devices{};

  const Node& operator[](NodeId id) const { return nodes[index_of(id)]; }

  /// Level 0 is single nodes, the tiers follow, and the top level is the whole cluster.
  int top_level() const { return static_cast<int>(tiers.size()) + 1; }
  std::string_view name_of_level(int level) const {
    if (level == top_level()) return "cluster";
    return level == 0 ? std::string_view("node") : tiers[level - 1].name;
  }

  /// Whether it matters where a job sits, so far as the cluster tells.
  bool has_links_or_tiers() const {
    return !tiers.empty() ||
           std::ranges::any_of(nodes, [](const Node& node) { return node.links != nullptr; });
  }

  Share gpu_capacity() const {
    Share total;
    for (const Node& node : nodes) total += node.gpus * kWholeGpu;
    return total;
  }
};

}  // namespace berth
