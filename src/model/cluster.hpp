#pragma once

#include <string>
#include <utility>
#include <vector>

#include "berth/model/ids.hpp"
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
};

struct Cluster {
  /// Ties between nodes go to the earlier one.
  std::vector<Node> nodes{};
  std::vector<std::string> resource_names{};

  const Node& operator[](NodeId id) const { return nodes[index_of(id)]; }

  Share gpu_capacity() const {
    Share total;
    for (const Node& node : nodes) total += node.gpus * kWholeGpu;
    return total;
  }
};

}  // namespace berth
