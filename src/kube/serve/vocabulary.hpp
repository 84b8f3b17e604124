#pragma once

#include <set>
#include <string>
#include <string_view>

#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// The names that the engine must know in order to place the pods at hand.
///
/// It is told of nothing else. Pods that differ only in labels that no rule selects by are then
/// alike to it, as are nodes that differ only in resources that no pod asks for.
struct Vocabulary {
  using Names = std::set<std::string, std::less<>>;

  /// Those that some node of the pool has any of.
  Names offered{};
  /// Of those, the ones that some pod asks for, beside CPUs, memory and GPUs.
  Names resources{};
  /// Of pods, and of nodes.
  Names label_keys{};
  Names topology_keys{};
  /// As pods and groups name them.
  Names queues{};
  /// Whether some rule selects pods, and whether some does so by their namespace's labels.
  bool selects_pods = false;
  bool selects_namespaces = false;

  static Vocabulary of(const Tracker& tracker, const Mirror& mirror, const Settings& settings);

  /// Takes in the names that the unit uses, and says whether any was new.
  bool learn(const Unit& unit, const Mirror& mirror, const Settings& settings);
};

/// The resource of which each of a driver's volumes takes one on its node.
inline constexpr std::string_view kAttachmentsOf = "attachments of ";
/// The label that stands for the use of a claim that only one pod may use. No real key has a space.
inline constexpr std::string_view kSoleUserOf = "user of ";
/// The topology key under which all nodes are neighbours.
inline constexpr std::string_view kEverywhere = "the whole cluster";
/// The topology keys of nodes that have devices. Under the first each is alone. Under the second it
/// is with those that reach the same devices of the network. Only a node that offers its GPUs in
/// two ways has the third.
inline constexpr std::string_view kOwnDevices = "its own devices";
inline constexpr std::string_view kAttachedDevices = "its attached devices";
inline constexpr std::string_view kDoubleOffer = "its double offer";

}  // namespace berth::kube
