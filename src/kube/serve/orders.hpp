#pragma once

// What has been decided, for those who carry it out. Pods are named by uid, as they may go at any
// moment.

#include <cstdint>
#include <string>
#include <vector>

#include "berth/kube/objects/volume_writes.hpp"

namespace berth::kube {

/// Pods to bind together, each to the node that it is assumed to be on.
struct Start {
  std::vector<std::string> pods{};
  /// The mirror has assumed them. The pods are bound only once their claims are.
  std::vector<VolumeWrite> volumes{};
  /// Their gang has never been whole, so it is undone if only some can be bound.
  bool opens_gang = false;
  /// For how long the binds that fail are sent again, while others stand.
  Time patience{};
};

/// Pods to evict together. They are marked as doomed.
struct Eviction {
  enum class Purpose : std::uint8_t { kPreemption, kMove, kUndoing };
  std::vector<std::string> pods{};
  /// For their owner.
  std::string why{};
  Purpose purpose{};
  /// Of a move: a pod of the job that it is for, if there is one.
  std::string heir{};
};

/// A pod that is to be given the condition `kGangStarted`.
struct StartNotice {
  std::string pod{};
  bool is_whole = false;
};

struct Orders {
  std::vector<Start> starts{};
  std::vector<Eviction> evictions{};
  std::vector<StartNotice> notices{};
};

}  // namespace berth::kube
