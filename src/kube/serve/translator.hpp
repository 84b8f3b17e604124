#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include "berth/kube/serve/terrain.hpp"
#include "berth/topology/network.hpp"

namespace berth::kube {

class VolumeFilter;

/// What one pod needs, as the engine has it. Equal ones from one translator have one address, which
/// is valid for the translator's life.
using Shape = const berth::Request*;

/// Compiles pods to the engine's plain data. All that it is given must outlive it.
class Translator {
 public:
  Translator(const Terrain& terrain, const Mirror& mirror, const Settings& settings)
      : terrain_(terrain), mirror_(mirror), settings_(settings) {}

  /// All that it asks, for a pod whose volumes do not hold it back.
  Shape waiting(const Pod& pod);
  /// What it takes of this node, and how it bears on other pods.
  Shape seated(const Pod& pod, NodeId node);
  /// The same shape, on the nodes of this domain alone.
  Shape confined(Shape shape, const Network& network, DomainId domain);
  /// The same shape, on just those of its nodes that pass.
  Shape narrowed(Shape shape, absl::FunctionRef<bool(NodeId)> pass);

  /// How many nodes the pod may not use however empty they are, and why. Empty if it may use all.
  std::string refusals(const Pod& pod);

  /// How much it remembers, which only grows.
  std::size_t size() const { return shapes_.size() + sieves_.size() + reaches_.size(); }

 private:
  /// What one filter makes of the nodes.
  struct Sieve {
    Constraint constraint{};
    /// Those that a spread counts, by whether it honours affinity (1) and taints (2).
    std::array<std::optional<berth::Shared<NodeSet>>, 4> counted{};
    std::optional<std::string> refusals{};
  };

  Shape intern(berth::Request request) { return &*shapes_.insert(std::move(request)).first; }
  Sieve& sieve_for(const Shared<NodeFilter>& filter);
  berth::Shared<NodeSet> counted_by(const Spread& spread, const Shared<NodeFilter>& filter);
  berth::Shared<NodeSet> reach_of(const Pod& pod);
  std::string count_refusals(const NodeFilter& filter, const VolumeFilter* volumes) const;
  /// Nothing if all do.
  berth::Shared<NodeSet> nodes_that(absl::FunctionRef<bool(NodeId)> pass) const;

  /// These give what a pod takes and what it forbids, wherever it is.
  berth::Request takings_of(const Pod& pod, Rules& rules) const;
  Rules standing_rules_of(const Pod& pod) const;
  void add_wishes(const Pod& pod, Rules& rules);
  Neighbours neighbours_of(const PodTerm& term) const;
  Shape finish(berth::Request request, Rules rules);

  const Terrain& terrain_;
  const Mirror& mirror_;
  const Settings& settings_;
  absl::node_hash_set<berth::Request> shapes_;
  absl::node_hash_map<Shared<NodeFilter>, Sieve> sieves_;
  absl::flat_hash_map<std::pair<Shape, DomainId>, Shape> confined_;
  /// The nodes that each pod with claims may use, by its filter and uid, at this revision of
  /// storage.
  absl::flat_hash_map<std::pair<const NodeFilter*, std::string>, berth::Shared<NodeSet>> reaches_;
  std::uint64_t reaches_revision_ = 0;
};

}  // namespace berth::kube
