#pragma once

// Small, awkward clusters and requests for property tests, and a plain model to check against.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "berth/placement/ledger.hpp"

namespace berth {

class RandomWorld {
 public:
  explicit RandomWorld(std::uint64_t seed) : random_(seed) {}

  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return *(choices.begin() + below(choices.size()));
  }

  /// A few kinds of node, several of each, so that cohorts form and part.
  Cluster cluster() {
    std::vector<Node> kinds(1 + below(4));
    for (Node& kind : kinds) {
      kind = {.gpus = pick({0, 1, 2, 4, 4, 8, 8, 11}),
              .gpu_model = pick({"T4", "A100"}),
              .gpu_memory = pick({0, 16, 24}) * kGibibyte,
              .capacity = {pick({8 * kCore, 32 * kCore, Millicores::unlimited()}),
                           pick({64 * kGibibyte, Bytes::unlimited()}),
                           {pick({Count{0}, Count{3}, Count::unlimited()})}}};
    }
    Cluster cluster{.resource_names = {"rdma"}};
    for (int i = 0, nodes = 1 + below(14); i < nodes; ++i) {
      Node& node = cluster.nodes.emplace_back(kinds[below(kinds.size())]);
      node.name = "n" + std::to_string(i);
      node.labels = {{"zone", pick({"a", "a", "b"})}};
    }
    return cluster;
  }

  Request request() {
    Request request{.gpus = pick({0, 1, 1, 1, 1, 2, 3, 8}), .share = kWholeGpu};
    if (request.gpus == 0) request.share = {};
    if (request.gpus == 1)
      request.share = pick({0, 3, 125, 300, 500, 810, 1000}) * Share{1'000'000};
    if (request.gpus > 0 && (request.share == Share{} || below(10) == 0)) {
      request.gpu_memory = pick({8, 20}) * kGibibyte;
    }
    request.resources = {Millicores{pick({0, 1000, 4000, 4090, 7000})},
                         pick({0, 8, 20}) * kGibibyte};
    if (below(8) == 0) request.resources.named = {Count{pick({1, 2})}};
    if (below(6) == 0) request.constraint.gpu_models = {pick({"T4", "A100"})};
    if (below(8) == 0) request.constraint.selector = {{"zone", pick({"a", "b"})}};
    return request;
  }

 private:
  std::mt19937_64 random_;
};

/// One node's use, kept the obvious way.
struct PlainNode {
  explicit PlainNode(const Node& its_node)
      : node(&its_node), left(its_node.capacity), gpus(its_node.gpus, kWholeGpu) {}

  bool fits(const Request& request) const {
    const auto share = request.share_of(node->gpu_memory);
    const auto& [cpu, memory, named] = request.resources;
    return share && request.constraint.allows(*node) && cpu <= left.cpu && memory <= left.memory &&
           (named.empty() || named[0] <= left.named[0]) &&
           std::ranges::count_if(gpus, [&](Share free) { return free >= *share; }) >= request.gpus;
  }

  /// `sign` is -1 to take and +1 to give back.
  void add(const Seat& seat, int sign) {
    const auto& [cpu, memory, named] = seat.ask->resources;
    if (!left.cpu.is_unlimited()) left.cpu += sign * cpu;
    if (!left.memory.is_unlimited()) left.memory += sign * memory;
    if (!named.empty() && !left.named[0].is_unlimited()) left.named[0] += sign * named[0];
    for (const auto gpu : seat.gpus) gpus.at(gpu) += sign * seat.share;
  }

  bool is_overcommitted() const {
    return left.cpu.count < 0 || left.memory.count < 0 || left.named[0].count < 0 ||
           std::ranges::any_of(gpus, [](Share free) { return free.count < 0; });
  }

  const Node* node;
  Resources left;
  std::vector<Share> gpus;
};

inline std::vector<PlainNode> plain_nodes(const Cluster& cluster) {
  std::vector<PlainNode> nodes;
  nodes.reserve(cluster.nodes.size());
  for (const Node& node : cluster.nodes) nodes.emplace_back(node);
  return nodes;
}

}  // namespace berth
