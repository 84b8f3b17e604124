#include "berth/kube/serve/devices/outfitter.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/kube/serve/reasons.hpp"

namespace berth::kube {
namespace {

/// A need takes room for each device. This lets needs have about four times the memory that shapes
/// may.
constexpr std::size_t kDevicesPerShape = 1000;

bool lacks_allocation(const TrackedClaim* claim) {
  return claim != nullptr && claim->seen && claim->allocation() == nullptr;
}

/// Without what is only copied to its allocation, in which claims often differ.
ClaimSpec without_copies(ClaimSpec spec) {
  spec.configs.clear();
  for (DeviceRequest& request : spec.requests) {
    for (DeviceOption& option : request.options) option.tolerations.clear();
  }
  return spec;
}

Verdict awaiting_devices(std::string why) {
  return {std::string(kWaitingForDevices), std::move(why)};
}

Verdict refusing_devices(std::string why) { return {std::string(kPodRefused), std::move(why)}; }

}  // namespace

Bearers bearers_among(std::span<Tracked* const> pods) {
  Bearers bearers;
  if (pods.size() < 2) return bearers;
  absl::flat_hash_map<const TrackedClaim*, const Tracked*> firsts;
  for (const Tracked* tracked : pods) {
    for (const TrackedClaim* claim : tracked->claims) {
      if (!lacks_allocation(claim)) continue;
      const auto [first, is_new] = firsts.try_emplace(claim, tracked);
      if (is_new) continue;
      // The pods come in one order when the job is submitted, and in another when it starts.
      if (tracked->pod.meta.uid < first->second->pod.meta.uid) first->second = tracked;
      bearers[claim] = first->second;
    }
  }
  return bearers;
}

std::vector<TrackedClaim*> claims_to_fill(const Tracked& tracked, const Bearers& bearers) {
  std::vector<TrackedClaim*> claims;
  std::ranges::copy_if(tracked.claims, std::back_inserter(claims), [&](const TrackedClaim* claim) {
    const auto shared = bearers.find(claim);
    return lacks_allocation(claim) && (shared == bearers.end() || shared->second == &tracked);
  });
  return claims;
}

bool lead_their_claims(std::span<Tracked* const> pods) {
  const auto standing = [](const Tracked* user) {
    return std::pair(user->waits(), user->pod.terms->priority);
  };
  const auto is_led = [&](const TrackedClaim* claim) {
    return !lacks_allocation(claim) || claim->users.size() == 1 ||
           std::ranges::count(pods, *std::ranges::max_element(claim->users, {}, standing)) > 0;
  };
  return std::ranges::all_of(
      pods, [&](const Tracked* it) { return std::ranges::all_of(it->claims, is_led); });
}

std::size_t unfilled_claims(std::span<Tracked* const> pods) {
  std::size_t count = 0;
  for (const Tracked* tracked : pods)
    count += std::ranges::count_if(tracked->claims, lacks_allocation);
  return count;
}

std::optional<Verdict> Outfitter::hold_by(const Tracked& tracked, std::size_t place) {
  const auto& [name, template_name] = tracked.pod.device_claims[place];
  const TrackedClaim* const claim = tracked.claims[place];
  if (!claim) {
    return awaiting_devices(fmt::format(
        "the pod waits for a ResourceClaim to be made from the template {}", echo(template_name)));
  }
  const auto awaiting = [&](std::string_view state) {
    return awaiting_devices(fmt::format("the pod's ResourceClaim {} {}", echo(name), state));
  };
  if (!claim->seen) return awaiting("does not exist");
  const ResourceClaim& seen = *claim->seen;
  const std::string& uid = tracked.pod.meta.uid;
  if (seen.meta.terminating) return awaiting("is being deleted");
  if (!template_name.empty() && seen.owner != uid) return awaiting("was made for another pod");
  if (!seen.meta.problem.empty()) {
    return refusing_devices(fmt::format("ResourceClaim {}: {}", echo(name), seen.meta.problem));
  }
  if (seen.consumers.size() >= kMostConsumers && !claim->is_reserved_for(uid)) {
    return awaiting("has as many users as a claim may");
  }
  if (claim->assumed && std::ranges::none_of(claim->users, &Tracked::takes_room)) {
    return awaiting("may yet be given the devices of a start that failed");
  }
  // Or a victim's replacement would keep the very devices that were to be freed.
  const auto is_evicted = [](const Tracked* user) { return user->takes_room() && user->is_doomed; };
  if (std::ranges::any_of(claim->users, is_evicted) &&
      std::ranges::none_of(claim->users, &Tracked::stays)) {
    return awaiting("is being taken from a pod that was evicted");
  }
  return std::nullopt;
}

std::optional<Verdict> Outfitter::hold(const Tracked& tracked) {
  for (std::size_t place = 0; place < tracked.claims.size(); ++place) {
    if (auto verdict = hold_by(tracked, place)) return verdict;
  }
  const DeviceAsk ask = ask_of(tracked);
  if (ask.empty()) return std::nullopt;
  const DeviceNeed& need = need_of(ask);
  if (need.awaits_class) return awaiting_devices(need.problem);
  if (!need.problem.empty()) return refusing_devices(need.problem);
  if (need.claims_gpus && tracked.pod.request->of(settings_.gpu_resource) > 0) {
    return refusing_devices(fmt::format("the pod asks for GPUs both by a claim and as {}; use one",
                                        settings_.gpu_resource));
  }
  for (const auto& [node, fault] : need.faults) {
    if (tracked.pod.filter->allows(terrain_.node(node))) return refusing_devices(fault);
  }
  return std::nullopt;
}

DeviceAsk ask_of(const Tracked& tracked, const Bearers& bearers) {
  DeviceAsk ask{.claims = tracked.inherited};
  if (tracked.pod.hami->needs_hami()) ask.hami = tracked.pod.hami;
  for (const TrackedClaim* claim : claims_to_fill(tracked, bearers)) {
    if (claim->seen) ask.claims.push_back(claim->seen->spec);
  }
  return ask;
}

std::optional<DeviceAsk> ask_anew(const Tracked& tracked) {
  DeviceAsk ask{ask_of(tracked).hami};
  for (std::size_t place = 0; place < tracked.claims.size(); ++place) {
    const TrackedClaim* const claim = tracked.claims[place];
    if (tracked.pod.device_claims[place].template_name.empty() || !claim || !claim->seen ||
        !claim->seen->meta.problem.empty()) {
      return std::nullopt;
    }
    ask.claims.push_back(claim->seen->spec);
  }
  return ask;
}

const DeviceNeed& Outfitter::need_of(const DeviceAsk& ask) {
  DeviceAsk bare = ask;
  for (Shared<ClaimSpec>& spec : bare.claims) {
    Shared<ClaimSpec>& known = bare_specs_[spec];
    if (!known) known = specs_.share(without_copies(*spec));
    spec = known;
  }
  const auto [place, is_new] = needs_.try_emplace(std::move(bare));
  if (is_new) {
    place->second =
        compile_need(place->first, terrain_.stock(), terrain_.cluster(), mirror_, screens_);
  }
  return place->second;
}

berth::Shared<NodeSet> Outfitter::reach_of(const Allocation& allocation) {
  if (!allocation.nodes) return {};
  berth::Shared<NodeSet>& known = reaches_[*allocation.nodes];
  if (known) return known;
  NodeSet nodes;
  for (const NodeId id : terrain_.ids()) {
    const Node& node = terrain_.node(id);
    if (allocation.nodes->matches(node.labels, node.meta.name)) nodes.insert(id);
  }
  return known = berth::Shared(std::move(nodes));
}

std::size_t Outfitter::size() const {
  const std::size_t devices = terrain_.stock().items().size();
  return needs_.size() * (1 + devices / kDevicesPerShape) + bare_specs_.size() + reaches_.size();
}

/// Without the devices of nodes outside the pool, which berth hands to nobody.
Grants Outfitter::grants_of(const TrackedClaim& claim) const {
  Grants grants;
  const Allocation* const allocation = claim.allocation();
  if (!allocation) return grants;
  const Stock& stock = terrain_.stock();
  for (const DeviceResult& result : allocation->results) {
    std::optional<Grant> grant = stock.grant_of(result);
    if (!grant) continue;
    const std::optional<NodeId> node = stock.items()[grant->device].node;
    if (!node || terrain_.is_in_pool(*node)) grants.push_back(*std::move(grant));
  }
  return grants;
}

/// The first of its pods that sits in the pool, where its devices are.
const Tracked* Outfitter::holder_of(const TrackedClaim& claim, const Grants& grants) const {
  for (const Tracked* user : claim.users) {
    const std::optional<NodeId> node =
        user->takes_room() ? terrain_.find(user->node()) : std::nullopt;
    const auto is_there = [&](const Grant& grant) {
      const std::optional<NodeId> its = terrain_.stock().items()[grant.device].node;
      return !its || its == node;
    };
    if (node && terrain_.is_in_pool(*node) && std::ranges::all_of(grants, is_there)) return user;
  }
  return nullptr;
}

Grants Outfitter::grants_of(const Tracked& tracked, NodeId node) const {
  Grants grants;
  if (!terrain_.is_in_pool(node)) return grants;
  for (const HamiShare& share : tracked.hami_shares()) {
    std::optional<Grant> grant = terrain_.stock().grant_of(share, node);
    // An init container has the GPUs of the pod's other containers.
    const bool is_again =
        grant && grant->portion == Portion{} && std::ranges::count(grants, *grant) > 0;
    if (grant && !is_again) grants.push_back(*std::move(grant));
  }
  for (const TrackedClaim* claim : tracked.claims) {
    Grants its = claim ? grants_of(*claim) : Grants();
    if (!its.empty() && holder_of(*claim, its) == &tracked) {
      std::ranges::move(its, std::back_inserter(grants));
    }
  }
  return grants;
}

std::map<NodeId, Grants> Outfitter::loose_grants(const TrackedClaim& claim) const {
  std::map<NodeId, Grants> by_node;
  Grants grants = grants_of(claim);
  if (terrain_.cluster().nodes.empty() || holder_of(claim, grants)) return by_node;
  for (Grant& grant : grants) {
    // A device of the network is as much in use from one node as from another.
    const NodeId node = terrain_.stock().items()[grant.device].node.value_or(NodeId{});
    by_node[node].push_back(std::move(grant));
  }
  return by_node;
}

}  // namespace berth::kube
