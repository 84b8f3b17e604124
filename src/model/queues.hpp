#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "berth/model/ids.hpp"
#include "berth/model/units.hpp"

namespace berth {

/// So much of each resource that queues share out.
struct Quota {
  Share gpus{};
  Millicores cpu{};
  Bytes memory{};

  static constexpr Quota unlimited() {
    return {Share::unlimited(), Millicores::unlimited(), Bytes::unlimited()};
  }

  /// Whether no part of it is above `limit`.
  constexpr bool within(const Quota& limit) const {
    return gpus <= limit.gpus && cpu <= limit.cpu && memory <= limit.memory;
  }

  friend constexpr Quota operator+(const Quota& a, const Quota& b) {
    return {a.gpus + b.gpus, a.cpu + b.cpu, a.memory + b.memory};
  }
  friend constexpr Quota operator-(const Quota& a, const Quota& b) {
    return {a.gpus - b.gpus, a.cpu - b.cpu, a.memory - b.memory};
  }
  bool operator==(const Quota&) const = default;
};

/// A team's claim on the cluster. Each amount covers the queue with all those under it.
struct Queue {
  /// Unique in its tree.
  std::string name{};
  /// It has a lower id. Jobs go only in queues that are nobody's parent.
  std::optional<QueueId> parent{};
  /// Its fair share beside its siblings.
  double weight = 1;
  /// Once guarantees are met, the sibling with the higher priority goes first.
  std::int32_t priority = 0;
  /// It goes first while it has less than this, and may reclaim it. A resource left at zero is not
  /// part of the guarantee.
  Quota guarantee{};
  /// The part of the guarantee that is not lent even while idle.
  Quota keep{};
  /// It never uses more.
  Quota cap = Quota::unlimited();
  /// Whether what it has borrowed may be taken back.
  bool reclaimable = true;

  bool operator==(const Queue&) const = default;
};

using Queues = IdVector<QueueId, Queue>;

/// When a running job may be evicted. By default, never.
struct Preemption {
  /// For a job of higher priority in the same queue.
  bool by_priority = false;
  /// For a queue that is short of its guarantee, from queues that are over theirs.
  bool to_reclaim = false;
  /// No job is evicted sooner than this after it starts.
  Time min_run_time = std::chrono::minutes(10);

  bool any() const { return by_priority || to_reclaim; }
  bool operator==(const Preemption&) const = default;
};

/// When running jobs may be moved to let a waiting one start. By default, never.
struct Defrag {
  bool enabled = false;
  /// In any hour, the jobs moved hold at most this part of the cluster, as dominant shares.
  double hourly_budget = 0.25;
  /// While no job waits, jobs are also moved until so many of the largest nodes are wholly free.
  int free_nodes = 0;
};

}  // namespace berth
