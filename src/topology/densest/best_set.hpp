#pragma once

#include <algorithm>

#include "berth/topology/densest.hpp"

namespace berth {

/// Sums this close, as a share of either, are equal. The order of adding moves a sum of thousands
/// of bandwidths by less.
inline constexpr double kRoundOff = 1e-12;

/// Bandwidths are scaled by no more than the inverse of this, so that none becomes infinite.
inline constexpr double kLeastScale = 1e-300;

inline bool exceeds(double a, double b) { return a > b * (1 + kRoundOff); }

/// Puts `gpus`, which are in rising order, in the place of `best` if their sum is larger, or equal
/// with lower-numbered GPUs.
inline void keep_better(Subgraph& best, GpuSpan gpus, double sum) {
  if (best.gpus.empty() || exceeds(sum, best.pair_sum) ||
      (!exceeds(best.pair_sum, sum) && std::ranges::lexicographical_compare(gpus, best.gpus))) {
    best.gpus.assign(gpus.begin(), gpus.end());
    best.pair_sum = sum;
  }
}

}  // namespace berth
