#pragma once

// What a pod says of its gang, in whichever dialect.
//
// berth's own annotations need no CRD:
//
//   berth/gang-size   the fewest pods that start together
//   berth/gang        the gang's name; without it, the gang is the pods of one controller
//   berth/queue, berth/rank, berth/movable
//   berth/require, berth/prefer   a network tier, by its name or its node label

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "berth/kube/objects/meta.hpp"

namespace berth::kube {

enum class Dialect : std::uint8_t { kBerth, kVolcano, kSchedulerPlugins, kKueue };

struct GangKey {
  Dialect dialect = Dialect::kBerth;
  std::string ns{};
  std::string name{};

  /// Volcano's controller makes one, with a minimum of 1, for the pods of any Deployment.
  bool is_automatic() const {
    return dialect == Dialect::kVolcano && name.starts_with("podgroup-");
  }
  auto operator<=>(const GangKey&) const = default;
};

/// A network tier, as a pod or a group refers to it.
struct TierName {
  /// A tier's name, or a node label's key. If it is empty, `number` counts.
  std::string name{};
  /// The widest tier whose HyperNode number is at most this.
  int number = 0;

  auto operator<=>(const TierName&) const = default;
};

/// A `Closeness` before its tiers have been looked up.
struct Nearness {
  std::optional<TierName> require{};
  std::optional<TierName> prefer{};

  auto operator<=>(const Nearness&) const = default;
};

/// Volcano's: a hard limit or a soft one. Soft without a tier prefers the narrowest.
Nearness volcano_nearness(bool hard, std::optional<TierName> highest);

struct Membership {
  /// Nothing for a pod that runs alone.
  std::optional<GangKey> gang{};
  /// The gang's minimum, in the dialects that have no group object. Otherwise zero.
  int size = 0;
  /// Which part it plays, such as "worker". It may be empty.
  std::string task{};
  /// Empty if the pod names none. A Volcano PodGroup's queue goes before it.
  std::string queue{};
  /// Of the whole gang, where its group object does not say.
  Nearness nearness{};
  /// Kueue's: of the pods of this task, and of each run of `slice_size` ranks among them.
  Nearness task_nearness{};
  Nearness slice_nearness{};
  int slice_size = 0;
  bool preemptable = true;
  /// It has agreed to be evicted, so that it starts again on another node.
  bool movable = false;

  auto operator<=>(const Membership&) const = default;
};

/// Both note in `meta` what is malformed, and a dialect that berth does not speak.
Membership read_membership(const Marks& marks, Meta& meta);
/// Among the pods of its task.
std::optional<int> read_rank(const Marks& marks, Meta& meta);

/// "the pod is in a gang of WHOSE, which berth does not speak; ...".
std::string unspoken_dialect(std::string_view whose);

}  // namespace berth::kube
