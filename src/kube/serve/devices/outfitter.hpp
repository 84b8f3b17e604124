#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "berth/kube/serve/devices/needs.hpp"
#include "berth/kube/serve/terrain.hpp"
#include "berth/placement/seat.hpp"

namespace berth::kube {

/// The unallocated claims that several pods of one job name, each with the pod in whose order it
/// stands.
using Bearers = absl::flat_hash_map<const TrackedClaim*, const Tracked*>;

Bearers bearers_among(std::span<Tracked* const> pods);

/// The claims that the pod is to be given devices for, in the order of its ask.
std::vector<TrackedClaim*> claims_to_fill(const Tracked& tracked, const Bearers& bearers);

/// Whether they have the foremost waiting user of each claim that they are to fill. No other job
/// may disturb pods for such a claim, which needs room only once.
bool lead_their_claims(std::span<Tracked* const> pods);

/// How many of their claims have no devices yet, counted once for each pod.
std::size_t unfilled_claims(std::span<Tracked* const> pods);

/// What a pod that nothing holds has yet to be given.
DeviceAsk ask_of(const Tracked& tracked, const Bearers& bearers = {});
/// What the replacement of a running pod would ask. Nothing if it would have the same claim.
std::optional<DeviceAsk> ask_anew(const Tracked& tracked);

/// Translates between pods' devices and the engine's. All that it is given must outlive it.
class Outfitter {
 public:
  Outfitter(const Terrain& terrain, const Mirror& mirror, const Settings& settings)
      : terrain_(terrain), mirror_(mirror), settings_(settings) {}

  /// Why the pod's claims keep it from any node.
  std::optional<Verdict> hold(const Tracked& tracked);

  /// Valid for the outfitter's life.
  const DeviceNeed& need_of(const DeviceAsk& ask);
  /// The nodes that reach an allocation's devices. Nothing if all do.
  berth::Shared<NodeSet> reach_of(const Allocation& allocation);

  /// What a pod that sits there holds by name. A claim counts for only one of its pods.
  Grants grants_of(const Tracked& tracked, NodeId node) const;
  /// What a claim holds that counts for no pod, by node.
  std::map<NodeId, Grants> loose_grants(const TrackedClaim& claim) const;

  /// As `Translator::size`.
  std::size_t size() const;

 private:
  static std::optional<Verdict> hold_by(const Tracked& tracked, std::size_t place);
  Grants grants_of(const TrackedClaim& claim) const;
  const Tracked* holder_of(const TrackedClaim& claim, const Grants& grants) const;

  const Terrain& terrain_;
  const Mirror& mirror_;
  const Settings& settings_;
  Screens screens_;
  Pool<ClaimSpec> specs_;
  absl::flat_hash_map<Shared<ClaimSpec>, Shared<ClaimSpec>> bare_specs_;
  absl::node_hash_map<DeviceAsk, DeviceNeed> needs_;
  std::map<NodeSelector, berth::Shared<NodeSet>> reaches_;
};

}  // namespace berth::kube
