#pragma once

// What a worker requires of the workers around it. Each rule means what it does to kube-scheduler.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "berth/model/cluster.hpp"
#include "berth/model/node_set.hpp"

namespace berth {

/// What selectors see of a worker.
struct Identity {
  /// Its namespace.
  std::string space{};
  Labels labels{};
  /// It has been told to stop. No `TopologySpread` counts it; the other rules still do.
  bool terminating = false;

  bool operator==(const Identity&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Identity& i) {
    return Hash::combine(std::move(hash), i.space, i.labels, i.terminating);
  }
};

/// Passes a worker that has the label with one of the values or, if none is given, with any.
struct LabelTest {
  std::string key{};
  std::vector<std::string> values{};
  /// It passes just the others, and so those without the label.
  bool negated = false;

  bool operator==(const LabelTest&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const LabelTest& t) {
    return Hash::combine(std::move(hash), t.key, t.values, t.negated);
  }
};

struct Selector {
  /// All must pass.
  std::vector<LabelTest> tests{};
  /// Nothing stands for every namespace. An empty list matches nobody.
  std::optional<std::vector<std::string>> spaces{};

  bool matches(const Identity& worker) const;
  bool operator==(const Selector&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Selector& s) {
    hash = Hash::combine(std::move(hash), s.tests);
    return s.spaces ? Hash::combine(std::move(hash), *s.spaces) : std::move(hash);
  }
};

/// The selected workers on the nodes that share a node's value for a label.
struct Neighbours {
  Selector selector{};
  std::string topology_key{};

  bool operator==(const Neighbours&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Neighbours& n) {
    return Hash::combine(std::move(hash), n.selector, n.topology_key);
  }
};

/// With the worker, its node's domain may hold at most `max_skew` more of the selected workers than
/// the emptiest does. A node without the key is refused.
struct TopologySpread {
  /// A selector without tests counts nobody.
  Neighbours among{};
  int max_skew = 1;
  /// While there are fewer domains, the emptiest is taken to hold none.
  int min_domains = 1;
  /// The nodes whose domains and workers count, if they have the keys of all the worker's spreads.
  /// Nothing stands for every node.
  Shared<NodeSet> eligible{};

  bool operator==(const TopologySpread&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const TopologySpread& s) {
    return Hash::combine(std::move(hash), s.among, s.max_skew, s.min_domains, s.eligible);
  }
};

/// Of nodes that the policy finds equally good, each gains `weight` for every one of these workers
/// in its domain, as it would from a `Preference`. It refuses no node, not even one without the
/// key.
struct Leaning {
  Neighbours among{};
  /// Below zero for workers to keep away from.
  int weight = 1;

  bool operator==(const Leaning&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Leaning& l) {
    return Hash::combine(std::move(hash), l.among, l.weight);
  }
};

/// Two clash on a node if number and protocol are equal, and the addresses are or one is empty.
struct HostPort {
  /// Zero takes no port.
  std::uint16_t number = 0;
  /// Empty is "TCP".
  std::string protocol{};
  /// "0.0.0.0" is the same as empty.
  std::string address{};

  bool operator==(const HostPort&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const HostPort& p) {
    return Hash::combine(std::move(hash), p.number, p.protocol, p.address);
  }
};

/// A worker whose request has no `Rules` is seen by no selector, so a driver that uses any gives
/// every worker its identity. That alone makes no placement slower.
struct Rules {
  Identity identity{};
  std::vector<HostPort> ports{};
  /// Under each key it must have a neighbour that all the selectors match. While there is no such
  /// worker under any key, one that they all match itself may go on any node that has the keys.
  std::vector<Neighbours> affinity{};
  /// It may have none of these; and once it is seated, none may join it.
  std::vector<Neighbours> anti_affinity{};
  std::vector<TopologySpread> spreads{};
  std::vector<Leaning> leanings{};

  bool operator==(const Rules&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Rules& r) {
    return Hash::combine(std::move(hash), r.identity, r.ports, r.affinity, r.anti_affinity,
                         r.spreads, r.leanings);
  }
};

}  // namespace berth
