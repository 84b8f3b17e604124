#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "berth/placement/node_state.hpp"
#include "berth/placement/rules/tally.hpp"

namespace berth {

class Inventory;

/// What an ask says of single nodes, which cohorts cannot tell apart: its rules, devices and
/// preferences, and a node set that has split no pools. The `Rulebook` makes and owns them.
///
/// A promise may be revoked, so affinity and spread must hold both with the promised seats and
/// without them, as they must with kube-scheduler's nominated pods.
struct Terms {
  /// The tally must be zero in the node's domain.
  struct Ban {
    const Tally* tally;
    Obstacle obstacle;
  };
  struct Skew {
    const Tally* tally;
    /// Over the emptiest domain, before the worker is seated.
    int most;
    int min_domains;
  };
  struct Pull {
    const Tally* tally;
    /// For each worker that it counts in the node's domain.
    std::int64_t weight;
  };
  struct Seated {
    int all = 0;
    int firm = 0;
  };

  /// Whether it may refuse a node. Another worker's anti-affinity can make it so at any time.
  bool is_picky() const {
    return nodes || !bans.empty() || !partners.empty() || !skews.empty() || orders_devices();
  }
  bool orders_devices() const { return devices && !devices->items.empty(); }

  Obstacle obstacle_on(NodeId node) const;
  /// The same, whatever devices are free.
  Obstacle rule_against(NodeId node) const;
  bool admits(NodeId node) const { return obstacle_on(node) == Obstacle::kNone; }
  void apply(NodeId node) { count(node, +1, +1); }
  void undo(NodeId node) { count(node, -1, -1); }
  /// A seat that has been applied is only promised, or no longer so.
  void set_promised(NodeId node, bool promised) { count(node, 0, promised ? -1 : +1); }
  /// It counts in `tally` from now on, and so do its workers that are seated already.
  void join(Tally& tally);

  /// No more than so many of `room` such workers could join the node, whoever else came.
  std::int64_t most_on(NodeId node, std::int64_t room) const;
  bool has_partners_on(NodeId node) const;
  /// Its affinity cannot be met anywhere until some other worker is seated.
  bool awaits_partner() const { return !is_own_partner && has_no_partner(); }
  /// If it would be the first of a set that keeps together, the set's tally of most domains.
  const Tally* founds() const;
  /// Whether seating it can make another worker's rule come true.
  bool attracts() const;

  /// Whether one of its spreads counts the workers on that node.
  bool tilts_spread_on(NodeId node) const;

  /// How far down its order's choices the worker would have to go there, or zero if it could not.
  int fallbacks_on(NodeId node) const;
  /// By its preferences and leanings. With leanings, it changes as workers are seated.
  std::int64_t liking(NodeId node) const;
  /// No node is liked better.
  std::int64_t most_liking() const;

  Shared<NodeSet> nodes{};
  std::vector<Preference> preferred{};
  Shared<Rules> rules{};
  Shared<DeviceOrder> devices{};
  const Inventory* inventory = nullptr;
  std::vector<Ban> bans{};
  std::vector<const Tally*> partners{};
  bool is_own_partner = false;
  std::vector<Skew> skews{};
  std::vector<Pull> pulls{};
  std::vector<Tally*> counts_in{};
  absl::flat_hash_map<NodeId, Seated> seated{};

 private:
  void count(NodeId node, int all, int firm);
  Obstacle ban_on(NodeId node) const;
  bool has_no_partner() const;
  std::optional<int> match_on(NodeId node) const;
};

inline bool is_picky(const Ask& ask) { return ask.terms != nullptr && ask.terms->is_picky(); }
inline bool is_picky(std::span<const Crew> crews) {
  return std::ranges::any_of(crews, [](const Crew& crew) { return is_picky(*crew.ask); });
}
inline bool admits(const Ask& ask, NodeId node) {
  return ask.terms == nullptr || ask.terms->admits(node);
}
inline bool leans(const Ask& ask) { return ask.terms != nullptr && !ask.terms->pulls.empty(); }
inline std::int64_t liking(const Ask& ask, NodeId node) {
  return ask.terms ? ask.terms->liking(node) : 0;
}

}  // namespace berth
