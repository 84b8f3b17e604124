#pragma once

// The filters that depend on nothing but the pod and the node.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/node.hpp"

namespace berth::kube {

struct Toleration {
  enum class Operator : std::uint8_t { kEqual, kExists, kGreater, kLess };

  /// Empty for any.
  std::string key{};
  Operator op = Operator::kEqual;
  std::string value{};
  /// Nothing for any.
  std::optional<Effect> effect{};

  bool tolerates(const Taint& taint) const;
  auto operator<=>(const Toleration&) const = default;
};

struct NodePreference {
  int weight = 0;
  NodeTerm term{};

  auto operator<=>(const NodePreference&) const = default;
};

/// Which nodes a pod may use, whatever is on them, and which it would rather.
struct NodeFilter {
  /// `nodeSelector`.
  Selector selector{};
  std::optional<NodeSelector> affinity{};
  std::vector<NodePreference> preferences{};
  std::vector<Toleration> tolerations{};

  /// Allocates nothing.
  bool allows(const Node& node) const;
  /// Why not, or nothing. It follows "the node", and reads the same for all the nodes that fail
  /// alike, so that they can be counted: "is cordoned".
  std::optional<std::string> refusal(const Node& node) const;
  /// Higher is better, for breaking ties. As under kube-scheduler's default weights, a taint that
  /// the pod would rather avoid outweighs all its preferred terms.
  std::int64_t score(const Node& node) const;

  /// The two parts that a `Spread` may honour.
  bool matches_labels(const Node& node) const;
  bool tolerates_taints(const Node& node) const;

  auto operator<=>(const NodeFilter&) const = default;
};

Toleration read_toleration(const Json& json);
void read_node_affinity(const Json& json, NodeFilter& filter);

}  // namespace berth::kube
