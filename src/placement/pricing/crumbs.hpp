#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "berth/placement/pricing/forecast.hpp"

namespace berth::pricing {

/// What it costs to leave CPU on a node whose GPUs are gone, in an amount too small for CPU-only
/// workers. It costs nothing until CPU is about to run out before GPUs do.
class CrumbPrices {
 public:
  CrumbPrices() = default;
  /// `cpu_per_gpu` is what the cluster has left.
  CrumbPrices(std::span<const WorkerClass> classes, double cpu_per_gpu);

  /// In GPUs, for so many millicores.
  double of(double cpu) const {
    return cpu * per_millicore_[static_cast<std::size_t>(std::min(cpu * steps_per_millicore_, double{kSteps}))];
  }

 private:
  static constexpr std::size_t kSteps = 128;

  double steps_per_millicore_ = 0;
  std::array<double, kSteps + 1> per_millicore_{};
};

}  // namespace berth::pricing
