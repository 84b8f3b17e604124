#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/kube/objects/membership.hpp"
#include "berth/kube/objects/node.hpp"
#include "berth/model/demand.hpp"

namespace berth::kube {

/// NVIDIA's label for the nodes of one NVLink domain.
inline constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

/// One of Volcano's network domains.
struct HyperNode {
  /// It has one of a name, a pattern and a selector.
  struct Member {
    bool is_hyper_node = false;
    std::string name{};
    /// In RE2's syntax, and not anchored.
    std::optional<std::string> pattern{};
    std::optional<Selector> selector{};

    bool operator==(const Member&) const = default;
  };

  Meta meta{};
  /// Lower is closer.
  int tier = 0;
  std::string tier_name{};
  std::vector<Member> members{};

  bool operator==(const HyperNode&) const = default;
};

void read_object(const Json& json, HyperNode& hyper_node);

/// A cluster's tiers and each node's domains, in the form that `Cluster` has them. It refers to
/// none of the objects that it was made from.
class NetworkTiers {
 public:
  /// From node labels, the narrowest first. Each tier has its key for a name, except that the
  /// clique's is `kNvLinkTier`, and they are numbered from 1.
  NetworkTiers(std::span<const Node* const> nodes, std::span<const std::string> keys);
  /// A tier for each number in use. A member that is missing, or is a HyperNode of no lower tier,
  /// is left out with a note, which also breaks every cycle. A node under two HyperNodes of one
  /// tier stays under the first by name.
  NetworkTiers(std::span<const Node* const> nodes, std::span<const HyperNode* const> hyper_nodes);

  const std::vector<Tier>& tiers() const { return tiers_; }
  /// The labels that place the node at this index of `nodes`, for a `berth::Node`.
  Labels domains_of(std::size_t node) const;
  /// For the operator: what was left out, and why.
  const std::vector<std::string>& notes() const { return notes_; }

  /// Why a required tier cannot be found, or nothing.
  std::optional<std::string> refusal(const Nearness& nearness) const;
  /// Of a `nearness` without a refusal. A preference for an unknown tier is dropped.
  Closeness closeness(const Nearness& nearness) const;

 private:
  std::optional<int> level_of(const TierName& tier) const;
  void name_tiers(std::span<const HyperNode* const> sorted);
  void claim(const HyperNode& hyper_node, std::span<const std::size_t> members,
             std::span<const Node* const> nodes);

  std::vector<Tier> tiers_;
  /// Of each tier, rising.
  std::vector<int> numbers_;
  /// By tier and then node. Empty where it is in none.
  std::vector<std::vector<std::string>> domains_;
  std::vector<std::string> notes_;
};

}  // namespace berth::kube
