#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include "berth/kube/serve/devices/outfitter.hpp"
#include "berth/topology/network.hpp"

namespace berth::kube {

/// What one pod needs, as the engine has it. Equal ones from one translator have one address, which
/// is valid for the translator's life.
using Shape = const berth::Request*;

/// Compiles pods to the engine's plain data. All that it is given must outlive it.
class Translator {
 public:
  Translator(const Terrain& terrain, const Mirror& mirror, const Settings& settings)
      : terrain_(terrain),
        mirror_(mirror),
        settings_(settings),
        outfitter_(terrain, mirror, settings) {}

  const Terrain& terrain() const { return terrain_; }
  const Mirror& mirror() const { return mirror_; }
  Outfitter& outfitter() { return outfitter_; }

  /// All that it asks, for a pod whose volumes and claims do not hold it back.
  Shape waiting(const Tracked& tracked, const Bearers& bearers = {});
  /// All that a running pod's replacement would ask. Null if there would be none, or it could not
  /// go elsewhere.
  Shape moving(const Tracked& tracked);
  /// What it takes of this node, with these devices of `Outfitter::grants_of`, and how it bears on
  /// other pods.
  Shape seated(const Pod& pod, NodeId node, const Grants& grants);
  /// What a claim that counts for no pod takes with these devices.
  Shape holding(const Grants& grants);
  /// At least, in whichever way, and with a share as one.
  std::int64_t gpus_asked(const Tracked& tracked);
  /// The same shape, on the nodes of this domain alone.
  Shape confined(Shape shape, const Network& network, DomainId domain);
  /// The same shape, on just those of its nodes that pass.
  Shape narrowed(Shape shape, absl::FunctionRef<bool(NodeId)> pass);

  /// How many nodes the pod may not use however empty they are, and why. Empty if it may use all.
  std::string refusals(const Tracked& tracked);

  /// How much it remembers, which only grows.
  std::size_t size() const {
    return shapes_.size() + sieves_.size() + reaches_.size() + overlaps_.size() + outfitter_.size();
  }

 private:
  /// What one filter makes of the nodes.
  struct Sieve {
    Constraint constraint{};
    /// Those that a spread counts, by whether it honours affinity (1) and taints (2).
    std::array<std::optional<berth::Shared<NodeSet>>, 4> counted{};
    /// By the pod's need, and whether it asks for the GPU resource and for HAMi's init slots.
    absl::flat_hash_map<std::tuple<const DeviceNeed*, bool, bool>, std::string> refusals{};
  };

  Shape intern(berth::Request request) { return &*shapes_.insert(std::move(request)).first; }
  Sieve& sieve_for(const Shared<NodeFilter>& filter);
  berth::Shared<NodeSet> counted_by(const Spread& spread, const Shared<NodeFilter>& filter);
  berth::Shared<NodeSet> reach_of(const Pod& pod);
  using Refusal = std::optional<std::string>;
  std::string count_refusals(const NodeFilter& filter,
                             absl::FunctionRef<Refusal(NodeId)> more) const;
  berth::Shared<NodeSet> overlap(const berth::Shared<NodeSet>& a, const berth::Shared<NodeSet>& b);
  berth::Shared<NodeSet> reaching_claims(const Tracked& tracked);
  Refusal resource_refusal(NodeId node, bool needs_init_slots) const;
  berth::Shared<NodeSet> serving_resource(const Pod& pod);
  /// Nothing if all do.
  berth::Shared<NodeSet> nodes_that(absl::FunctionRef<bool(NodeId)> pass) const;

  /// These give what a pod takes and what it forbids, wherever it is.
  berth::Request takings_of(const Pod& pod, Rules& rules) const;
  Rules standing_rules_of(const Pod& pod) const;
  void add_wishes(const Pod& pod, Rules& rules);
  Neighbours neighbours_of(const PodTerm& term) const;
  Shape asking(const Pod& pod, const DeviceAsk& ask, Rules rules,
               const berth::Shared<NodeSet>& nodes);
  void keep_with_sharers(const TrackedClaim& claim, Rules& rules);
  void keep_offers_apart(bool claims_gpus, bool asks_resource, Rules& rules) const;
  bool has_claimed_gpu(const Grants& grants) const;
  void take_grants(const Grants& grants, berth::Request& request) const;
  Shape finish(berth::Request request, Rules rules);

  const Terrain& terrain_;
  const Mirror& mirror_;
  const Settings& settings_;
  Outfitter outfitter_;
  absl::node_hash_set<berth::Request> shapes_;
  absl::node_hash_map<Shared<NodeFilter>, Sieve> sieves_;
  absl::flat_hash_map<std::pair<Shape, DomainId>, Shape> confined_;
  /// The nodes that each pod with claims may use, by its filter and its volumes' ties or else its
  /// uid, at this revision of storage.
  absl::flat_hash_map<std::pair<const NodeFilter*, std::string>, berth::Shared<NodeSet>> reaches_;
  std::uint64_t reaches_revision_ = 0;
  absl::flat_hash_map<std::pair<berth::Shared<NodeSet>, berth::Shared<NodeSet>>,
                      berth::Shared<NodeSet>>
      overlaps_;
  /// By whether the pod needs HAMi's slots for init containers.
  std::array<std::optional<berth::Shared<NodeSet>>, 2> serving_;
};

}  // namespace berth::kube
