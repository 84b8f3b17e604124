#pragma once

// What a pod asks of the pods around it. The answers change with each pod that is seated, so they
// are for the engine's rules to give; this is only what the pod says.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/kube/objects/meta.hpp"

namespace berth::kube {

struct HostPort {
  enum class Protocol : std::uint8_t { kTcp, kUdp, kSctp };

  int port = 0;
  Protocol protocol = Protocol::kTcp;
  /// Empty for all of the node's.
  std::string address{};

  bool clashes_with(const HostPort& other) const {
    return port == other.port && protocol == other.protocol &&
           (address.empty() || other.address.empty() || address == other.address);
  }
  auto operator<=>(const HostPort&) const = default;
};

/// Some pods, and the node label whose value says which nodes are near them.
struct PodTerm {
  /// With `matchLabelKeys` and `mismatchLabelKeys` worked in. Without one, it matches no pod.
  std::optional<Selector> selector{};
  /// The pod's own is listed if it names none and has no `namespace_selector`.
  std::vector<std::string> namespaces{};
  std::optional<Selector> namespace_selector{};
  std::string topology_key{};
  /// Of a preference: above zero to be near them, and below to be away.
  int weight = 0;

  bool matches(const LabelSet& labels, std::string_view ns, const LabelSet& ns_labels) const;
  auto operator<=>(const PodTerm&) const = default;
};

/// It counts the pods of its own namespace that are not terminating.
struct Spread {
  /// With `matchLabelKeys` worked in. Without one it matches no pod. With an empty one,
  /// Kubernetes 1.34 counts no other pod, but does count the pod itself.
  std::optional<Selector> selector{};
  std::string topology_key{};
  int max_skew = 1;
  /// With fewer domains than this, the emptiest is taken to hold none.
  int min_domains = 1;
  /// `DoNotSchedule`, as against `ScheduleAnyway`.
  bool required = true;
  /// Whether only nodes that pass `matches_labels`, or `tolerates_taints`, are counted.
  bool honours_affinity = true;
  bool honours_taints = false;

  auto operator<=>(const Spread&) const = default;
};

struct PodRules {
  std::vector<HostPort> ports{};
  /// These two are required. A pod counts for `affinity` only if it matches all its terms.
  std::vector<PodTerm> affinity{};
  std::vector<PodTerm> anti_affinity{};
  std::vector<PodTerm> preferences{};
  std::vector<Spread> spreads{};

  auto operator<=>(const PodRules&) const = default;
};

/// Gathers all but the ports. They refer to the pod's labels and namespace, which may come later.
class RulesReader {
 public:
  /// `podAffinity`, or with `away`, `podAntiAffinity`.
  void read_affinity(const Json& json, bool away);
  void read_spreads(const Json& json);
  PodRules finish(const Meta& meta, const LabelSet& labels) &&;

 private:
  struct Term {
    PodTerm term{};
    std::vector<std::string> same_keys{};
    std::vector<std::string> other_keys{};
  };

  static Term read_term(const Json& json);

  std::vector<Term> affinity_;
  std::vector<Term> anti_affinity_;
  std::vector<Term> preferences_;
  std::vector<std::pair<Spread, std::vector<std::string>>> spreads_;
};

}  // namespace berth::kube
