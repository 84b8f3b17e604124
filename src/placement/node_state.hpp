#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "berth/placement/catalog.hpp"
#include "berth/topology/gpu_set.hpp"

namespace berth {

/// Why a worker cannot go on a node. Where several hold, the first listed is given.
enum class Obstacle : std::uint8_t {
  kNone,
  kConstraint,
  kGpus,
  kCpu,
  kMemory,
  kNamedResource,
  // The rest are terms, which a node's state does not tell.
  kPort,
  kAntiAffinity,
  /// By the anti-affinity of a worker that is already there.
  kShunned,
  kAffinity,
  kSpread,
  kDevices,
};

/// Stands for a node's room for workers that ask for nothing limited. No job has more.
inline constexpr std::int64_t kEndlessRoom = std::int64_t{1} << 30;

/// All that filters and policies know of a node. Which GPU has which hole is left out, so that
/// many nodes share one state.
struct NodeState {
  KindId kind{};
  PoolId pool{};
  /// GPUs that are wholly free.
  int whole = 0;
  /// Workers on the node.
  int tenants = 0;
  /// If the kind is irregular, which GPUs are wholly free, up to a symmetry of its links. Else
  /// none.
  GpuSet layout = 0;
  /// The `size_bit` of each worker on the node that uses a GPU.
  std::uint64_t tenant_sizes = 0;
  /// Held for a waiting job. The index offers it to nobody, whatever is free on it.
  bool fenced = false;
  /// Below zero where more use was observed than the node has.
  Resources free{};
  /// How much more memory the node has than its kind.
  Bytes surplus{};
  /// What is free of each partly used GPU, smallest first.
  absl::InlinedVector<Share, 8> holes{};

  Share free_gpu() const;
  Share largest_hole() const {
    if (whole > 0) return kWholeGpu;
    return holes.empty() ? Share{} : holes.back();
  }
  /// The smallest hole that takes `share`; a whole GPU if no partly used one does.
  Share tightest_hole(Share share) const;

  Obstacle obstacle_to(const Ask& ask) const;
  bool is_open_to(const Ask& ask) const { return !fenced && obstacle_to(ask) == Obstacle::kNone; }
  /// How many such workers fit at once, up to `enough`.
  std::int64_t room_for(const Ask& ask, std::int64_t enough) const;

  bool operator==(const NodeState&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const NodeState& s) {
    return Hash::combine(std::move(hash), s.kind, s.pool, s.whole, s.tenants, s.layout,
                         s.tenant_sizes, s.free, s.surplus, s.holes);
  }
};

/// The state of the least node of this kind with nothing on it.
inline NodeState empty_state(const Kind& kind) {
  const GpuSet layout = kind.irregular ? all_gpus(kind.gpus) : 0;
  return {.pool = kind.pool, .whole = kind.gpus, .layout = layout, .free = kind.capacity};
}

/// Bit 0 for a share of a GPU, bit n for n whole GPUs (63 for any more), none without a GPU.
constexpr std::uint64_t size_bit(int gpus, Share share) {
  if (gpus == 0) return 0;
  return std::uint64_t{1} << (share < kWholeGpu ? 0 : std::min(gpus, 63));
}

/// A resource that a worker does not ask for never stops it, even on an overcommitted node.
template <class Unit>
constexpr bool covers(Amount<Unit> free, Amount<Unit> asked) {
  return asked.count <= std::max<std::int64_t>(free.count, 0);
}

/// The position of the first named resource of which too little is free, or else their number.
inline std::size_t first_short(const Resources& free, const Resources& asked) {
  std::size_t i = 0;
  while (i < asked.named.size() && covers(free.named[i], asked.named[i])) ++i;
  return i;
}

/// The first resource, GPUs apart, of which too little is free.
inline Obstacle shortage(const Resources& free, const Resources& asked) {
  if (!covers(free.cpu, asked.cpu)) return Obstacle::kCpu;
  if (!covers(free.memory, asked.memory)) return Obstacle::kMemory;
  return first_short(free, asked) < asked.named.size() ? Obstacle::kNamedResource : Obstacle::kNone;
}

}  // namespace berth
