#pragma once

#include <cstdint>

#include "berth/model/units.hpp"

namespace berth::live {

/// What a dry run has found so far.
struct Trial {
  struct Side {
    /// Nodes with GPUs, none of them taken: now, and on average over the run.
    std::int64_t free_nodes = 0;
    double mean_free_nodes = 0;
    /// Of the pods followed, those that have been given a node and those that still want one.
    std::int64_t placed = 0;
    std::int64_t waiting = 0;
    /// Of all the pods followed. One without a node counts with its wait so far, or until it went.
    Time mean_wait{};
    Time longest_wait{};
  };

  Time duration{};
  /// The pods that were seen before they had a node. All others are where they really are.
  std::int64_t followed = 0;
  /// What happened, and what would have.
  Side actual{};
  Side berth{};
};

}  // namespace berth::live
