#include "berth/placement/pricing/crumbs.hpp"

#include <cmath>

namespace berth::pricing {
namespace {

/// The part of its GPU equivalent that lost CPU costs when both would run out together. More packs
/// a little tighter, but by leaving nodes half used, which turns multi-GPU jobs away.
constexpr double kCrumbWorth = 0.14;
constexpr double kMostPressure = 1.2;

}  // namespace

CrumbPrices::CrumbPrices(const Forecast& forecast, double gpus_per_millicore) {
  double millicores = 0;
  double cpu_only_workers = 0;
  double largest = 0;
  for (const auto& [ask, workers] : forecast.classes()) {
    millicores += workers * ask->resources.cpu.real();
    if (ask->gpus() > 0) continue;
    cpu_only_workers += workers;
    largest = std::max(largest, ask->resources.cpu.real());
  }
  if (largest <= 0 || cpu_only_workers < 1) return;
  steps_per_millicore_ = kSteps / largest;

  const double asked_per_gpu = std::max(millicores / forecast.gpus(), 1.0);
  const double pressure = std::min(asked_per_gpu * gpus_per_millicore, kMostPressure);
  const double price = kCrumbWorth * std::pow(pressure, 4) / asked_per_gpu;
  // An amount is lost as often as the next CPU-only worker is too big for it.
  for (const auto& [ask, workers] : forecast.classes()) {
    if (ask->gpus() > 0) continue;
    const double size = ask->resources.cpu.real() * steps_per_millicore_;
    for (std::size_t step = 0; step < kSteps && static_cast<double>(step) < size; ++step) {
      per_millicore_[step] += price * workers / cpu_only_workers;
    }
  }
}

}  // namespace berth::pricing
