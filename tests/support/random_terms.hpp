#pragma once

// Node sets and rules in a random world, and what they mean, said the obvious way.

#include <algorithm>
#include <climits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "support/random_world.hpp"

namespace berth {

/// Keys that cut across each other, and that some nodes lack or leave empty.
inline void add_topology_keys(RandomWorld& world, Cluster& cluster) {
  for (Node& node : cluster.nodes) {
    node.labels.emplace_back("host", node.name);
    if (world.below(6) > 0) node.labels.emplace_back("rack", world.pick({"", "r1", "r2"}));
    std::ranges::sort(node.labels);
  }
}

inline Shared<NodeSet> random_nodes(RandomWorld& world, const Cluster& cluster) {
  NodeSet set;
  for (int i = world.pick({1, 3, 20}); i > 0; --i) {
    set.insert(static_cast<NodeId>(world.below(cluster.nodes.size())));
  }
  return Shared(set);
}

inline Neighbours random_neighbours(RandomWorld& world) {
  Selector selector;
  for (int i = world.pick({0, 1, 1, 1, 1, 2}); i > 0; --i) {
    LabelTest test{world.pick({"app", "app", "tier"}), {}, world.below(5) == 0};
    for (int j = world.pick({0, 1, 1, 1, 2}); j > 0; --j) {
      test.values.emplace_back(world.pick({"x", "y", "z"}));
    }
    selector.tests.push_back(test);
  }
  if (world.below(2) == 0) selector.spaces = {world.pick({"one", "one", "two"})};
  return {selector, world.pick({"host", "host", "zone", "rack"})};
}

/// With so many rules, apart from ports.
inline Shared<Rules> random_terms(RandomWorld& world, const Cluster& cluster, int count) {
  Rules rules{{world.pick({"one", "one", "two"}), {{"app", world.pick({"x", "y", "z"})}}}};
  if (world.below(3) == 0) rules.identity.labels.emplace_back("tier", world.pick({"x", "y"}));
  if (world.below(5) == 0) {
    rules.ports.push_back({world.pick<std::uint16_t>({0, 80, 80, 81}),
                           world.pick({"", "TCP", "UDP"}),
                           world.pick({"", "0.0.0.0", "192.0.2.1", "192.0.2.2"})});
  }
  for (; count > 0; --count) {
    const Neighbours others = random_neighbours(world);
    const int kind = world.below(3);
    if (kind == 0) rules.affinity.push_back(others);
    if (kind == 1) rules.anti_affinity.push_back(others);
    if (kind != 2) continue;
    rules.spreads.push_back({others, world.pick({1, 1, 2}), world.pick({1, 1, 3})});
    if (world.below(3) == 0) rules.spreads.back().eligible = random_nodes(world, cluster);
  }
  return Shared(rules);
}

inline void add_terms(RandomWorld& world, const Cluster& cluster, Request& request, int most) {
  request.rules = random_terms(world, cluster, world.below(most + 1));
  if (world.below(4) == 0) request.constraint.nodes = random_nodes(world, cluster);
  for (int i = world.pick({0, 0, 1, 2}); i > 0; --i) {
    request.constraint.preferred.push_back({random_nodes(world, cluster), world.pick({-1, 1, 5})});
  }
}

inline void add_leanings(RandomWorld& world, Request& request) {
  Rules rules = *request.rules;
  for (int i = world.pick({0, 1, 1, 2}); i > 0; --i) {
    rules.leanings.push_back({random_neighbours(world), world.pick({-3, -1, 1, 2})});
  }
  request.rules = Shared(rules);
}

struct PlainWorker {
  NodeId node{};
  Request request{};
};

inline std::vector<PlainWorker> plain_workers(const Demand& demand, std::span<const Seat> seats) {
  std::vector<PlainWorker> workers;
  for (const Role& role : demand.roles) {
    for (int i = 0; i < role.workers && !seats.empty(); ++i) {
      workers.push_back({seats[workers.size()].node, role.request});
    }
  }
  return workers;
}

/// Reads every seated worker for every question.
struct PlainRules {
  bool admits(const PlainWorker& worker) const {
    const Request& request = worker.request;
    if (request.constraint.nodes && !request.constraint.nodes->contains(worker.node)) return false;
    if (!request.rules) return true;
    const auto clashes = [&](const PlainWorker& other) { return clash(worker, other); };
    const auto is_even = [&](const TopologySpread& spread) { return holds(spread, worker); };
    return std::ranges::none_of(seated, clashes) && has_partners(worker) &&
           std::ranges::all_of(request.rules->spreads, is_even);
  }

  int liking(const PlainWorker& worker) const {
    int sum = 0;
    for (const auto& [nodes, weight] : worker.request.constraint.preferred) {
      if (nodes->contains(worker.node)) sum += weight;
    }
    for (const auto& [among, weight] : worker.request.rules->leanings) {
      for (const PlainWorker& other : seated) {
        if (selects(among, other) && are_together(worker.node, other.node, among.topology_key)) {
          sum += weight;
        }
      }
    }
    return sum;
  }

  /// Whether they could be admitted one after another, in some order.
  bool admits_all(std::span<const PlainWorker> gang) {
    std::set<unsigned> dead_ends;
    return admits_rest(gang, 0, dead_ends);
  }

  void add(std::span<const PlainWorker> workers) {
    seated.insert(seated.end(), workers.begin(), workers.end());
  }

  const Cluster* cluster;
  std::vector<PlainWorker> seated{};

 private:
  // NOLINTNEXTLINE(misc-no-recursion): once for each worker.
  bool admits_rest(std::span<const PlainWorker> gang, unsigned done, std::set<unsigned>& tried) {
    if (done + 1 == 1U << gang.size()) return true;
    if (!tried.insert(done).second) return false;
    for (std::size_t i = 0; i < gang.size(); ++i) {
      if ((done >> i & 1) != 0 || !admits(gang[i])) continue;
      seated.push_back(gang[i]);
      const bool works = admits_rest(gang, done | 1U << i, tried);
      seated.pop_back();
      if (works) return true;
    }
    return false;
  }

  std::optional<std::string> value(NodeId node, const std::string& key) const {
    for (const auto& label : (*cluster)[node].labels) {
      if (label.first == key) return label.second;
    }
    return std::nullopt;
  }
  bool are_together(NodeId a, NodeId b, const std::string& key) const {
    return value(a, key) && value(a, key) == value(b, key);
  }
  static bool selects(const Neighbours& term, const PlainWorker& worker) {
    return worker.request.rules && term.selector.matches(worker.request.rules->identity);
  }

  bool shuns(const PlainWorker& a, const PlainWorker& b) const {
    return std::ranges::any_of(a.request.rules->anti_affinity, [&](const Neighbours& term) {
      return selects(term, b) && are_together(a.node, b.node, term.topology_key);
    });
  }

  bool clash(const PlainWorker& a, const PlainWorker& b) const {
    if (!b.request.rules) return false;
    const auto is_wild = [](const HostPort& p) {
      return p.address.empty() || p.address == "0.0.0.0";
    };
    for (const HostPort& p : a.request.rules->ports) {
      for (const HostPort& q : b.request.rules->ports) {
        if (a.node == b.node && p.number > 0 && p.number == q.number &&
            (p.protocol == "UDP") == (q.protocol == "UDP") &&
            (is_wild(p) || is_wild(q) || p.address == q.address)) {
          return true;
        }
      }
    }
    return shuns(a, b) || shuns(b, a);
  }

  bool has_partners(const PlainWorker& worker) const {
    const std::vector<Neighbours>& terms = worker.request.rules->affinity;
    const auto is_partner = [&](const PlainWorker& other) {
      return std::ranges::all_of(terms, [&](const Neighbours& it) { return selects(it, other); });
    };
    bool is_met = true;
    bool is_first = is_partner(worker);
    for (const Neighbours& term : terms) {
      if (!value(worker.node, term.topology_key)) return false;
      bool is_near = false;
      for (const PlainWorker& other : seated) {
        if (!is_partner(other) || !value(other.node, term.topology_key)) continue;
        is_first = false;
        is_near |= are_together(worker.node, other.node, term.topology_key);
      }
      is_met &= is_near;
    }
    return is_met || is_first;
  }

  bool holds(const TopologySpread& spread, const PlainWorker& worker) const {
    const std::optional<std::string> own = value(worker.node, spread.among.topology_key);
    if (!own) return false;
    std::map<std::optional<std::string>, int> counts;
    for (std::size_t i = 0; i < cluster->nodes.size(); ++i) {
      const auto node = static_cast<NodeId>(i);
      const auto has_key = [&](const TopologySpread& it) {
        return value(node, it.among.topology_key).has_value();
      };
      if (spread.eligible && !spread.eligible->contains(node)) continue;
      if (!std::ranges::all_of(worker.request.rules->spreads, has_key)) continue;
      int& count = counts[value(node, spread.among.topology_key)];
      for (const PlainWorker& other : seated) {
        if (other.node == node && selects(spread.among, other) &&
            !spread.among.selector.tests.empty() && !other.request.rules->identity.terminating) {
          ++count;
        }
      }
    }
    int least = std::ssize(counts) < spread.min_domains ? 0 : INT_MAX;
    for (const auto& [domain, count] : counts) least = std::min(least, count);
    return counts[own] + (selects(spread.among, worker) ? 1 : 0) - least <= spread.max_skew;
  }
};

}  // namespace berth
