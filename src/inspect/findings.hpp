#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/model/snapshot.hpp"

namespace berth {

/// What the engine makes of a snapshot. Jobs and schedulers are named by their places in it.
struct Findings {
  struct NodeUse {
    /// Never below zero, even where more is in use than there is.
    Share free{};
    /// GPUs that are wholly free, and those that are partly.
    int whole = 0;
    int shared = 0;
    bool is_closed = false;
  };

  /// Of some nodes with GPUs.
  struct Totals {
    std::int64_t nodes = 0;
    /// On which no GPU is taken.
    std::int64_t free_nodes = 0;
    Share gpus{};
    Share free{};

    void add(const Node& node, const NodeUse& use);
  };

  /// What would become of all the free GPU if only jobs of one size came, each on one node.
  struct JobSize {
    Share gpus{};
    /// What each is taken to ask beside.
    Resources assumed{};
    std::int64_t could_start = 0;

    /// These add up to all that is free.
    Share usable{};
    Share closed{};
    /// What is left of GPUs that are partly taken.
    Share shares{};
    /// Whole GPUs, but too few on their node.
    Share pieces{};
    Share short_of_cpu{};
    Share short_of_memory{};
    /// In the order of `Cluster::resource_names`.
    std::vector<Share> short_of{};
  };

  struct Wait {
    enum class State : std::uint8_t {
      kNoRoom,
      /// It would fit, but not after those ahead of it.
      kOutrun,
      /// So it is its own scheduler that holds it.
      kHasRoom,
      kNever,
      /// See `Snapshot::Held`.
      kHeld,
    };

    std::string name{};
    /// Nothing if it is held.
    std::optional<std::size_t> job{};
    Share gpus{};
    State state{};
    std::string why{};
    std::string said{};
    /// Why moves would not help, if that was looked into.
    std::string why_no_moves{};
  };

  struct Move {
    std::size_t job = 0;
    Share gpus{};
    /// For each of its workers.
    std::vector<NodeId> from{};
    std::vector<NodeId> to{};
  };

  /// Each takes for granted those before it, and the start of the jobs that have room.
  struct Plan {
    /// Its place in `waits`. Without one, the plan empties a node.
    std::optional<std::size_t> wait{};
    /// Where there would then be room.
    std::vector<NodeId> site{};
    std::vector<Move> moves{};
  };

  struct Packing {
    /// What would be wholly free if the same jobs were packed, each on nodes like its own.
    std::int64_t free_nodes = 0;
    std::int64_t whole_gpus = 0;
    /// Whether that is much more than there is.
    bool nodes_are_loose = false;
    bool shares_are_loose = false;
    /// The schedulers that seem to be the cause, as against jobs that have ended.
    std::vector<std::size_t> spreaders{};
  };

  IdVector<NodeId, NodeUse> nodes{};
  Totals all{};
  /// The smallest first. Empty without GPUs.
  std::vector<JobSize> sizes{};
  /// Those with GPUs first, and then by priority and age.
  std::vector<Wait> waits{};
  std::vector<Plan> plans{};
  Packing packing{};
  /// Of all the waiting jobs but those that can never fit, of those with room, and of those that
  /// the plans would start.
  Share wanted{};
  Share startable{};
  Share helped{};
  /// Each a `GpuFrame`: now, and after the plans if there are any.
  std::vector<std::vector<std::uint8_t>> frames{};
};

/// The same snapshot always gives the same findings.
Findings inspect(const Snapshot& snapshot);

}  // namespace berth
