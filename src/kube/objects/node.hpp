#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "berth/kube/objects/amounts.hpp"
#include "berth/kube/objects/hami.hpp"

namespace berth::kube {

/// An annotation or label of a node. See node_links.hpp.
inline constexpr std::string_view kNodeLinks = "berth/links";

enum class Effect : std::uint8_t { kNoSchedule, kPreferNoSchedule, kNoExecute };

std::string_view name_of(Effect effect);
Effect read_effect(const Json& json);

struct Taint {
  std::string key{};
  std::string value{};
  Effect effect = Effect::kNoSchedule;

  bool operator==(const Taint&) const = default;
};

/// As kubectl writes it: "gpu=broken:NoSchedule".
std::string describe(const Taint& taint);

struct Node {
  Meta meta{};
  LabelSet labels{};
  /// See `lasting_annotations`.
  LabelSet annotations{};
  std::vector<Taint> taints{};
  Amounts allocatable{};
  /// If it has this, its allocatable GPUs are slots, and no pod gets one without HAMi's
  /// annotations.
  std::optional<HamiNode> hami{};
  /// It changes with every start there, so `schedules_like` passes over it.
  std::optional<HamiLock> hami_lock{};
  bool cordoned = false;
  /// For reports. Readiness bears on scheduling only through taints.
  bool ready = false;

  /// Whether no filter can tell them apart, as after most updates, which are heartbeats.
  bool schedules_like(const Node& other) const;
};

struct Namespace {
  Meta meta{};
  LabelSet labels{};

  bool operator==(const Namespace&) const = default;
};

void read_object(const Json& json, Node& node);
void read_object(const Json& json, Namespace& ns);

}  // namespace berth::kube
