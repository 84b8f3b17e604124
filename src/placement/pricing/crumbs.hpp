#pragma once

#include <algorithm>
#include <array>

#include "berth/placement/pricing/forecast.hpp"

namespace berth::pricing {

/// What it costs to leave CPU behind a node's last GPU, in an amount too small for CPU-only
/// workers. It costs next to nothing unless CPU is about to run out before GPUs do.
class CrumbPrices {
 public:
  CrumbPrices() = default;
  /// `gpus_per_millicore` is the ratio of what the cluster has left.
  CrumbPrices(const Forecast& forecast, double gpus_per_millicore);

  /// In GPUs, for a node with so many millicores free and GPUs of that worth yet to sell.
  double of(double millicores, double gpus) const {
    const double step = std::min(millicores * steps_per_millicore_, double{kSteps});
    return millicores * per_millicore_[static_cast<std::size_t>(step)] / (1 + kFading * gpus);
  }

 private:
  static constexpr std::size_t kSteps = 128;
  /// With a sixth of a GPU still to sell, it is even odds that the CPU is not left behind.
  static constexpr double kFading = 6;

  double steps_per_millicore_ = 0;
  std::array<double, kSteps + 1> per_millicore_{};
};

}  // namespace berth::pricing
