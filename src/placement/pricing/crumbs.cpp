#include "berth/placement/pricing/crumbs.hpp"

#include <cmath>

namespace berth::pricing {
namespace {

constexpr double kCrumbWorth = 0.28;
constexpr double kCrumbSteep = 8;
constexpr double kCrumbCap = 1.2;
constexpr double kCrumbFade = 3;

}  // namespace

CrumbPrices::CrumbPrices(std::span<const WorkerClass> classes, double cpu_per_gpu) {
  double gpus = 6;
  double cpu = 0;
  double cpu_only_workers = 0;
  double largest = 0;
  for (const auto& [ask, workers] : classes) {
    gpus += workers * ask->gpus() * in_gpus(ask->need->least_share);
    cpu += workers * ask->resources.cpu.real();
    if (ask->gpus() > 0) continue;
    cpu_only_workers += workers;
    largest = std::max(largest, ask->resources.cpu.real());
  }
  if (largest <= 0 || cpu <= 0) return;
  steps_per_millicore_ = kSteps / largest;

  std::array<double, kSteps + 1> starting{};
  for (const auto& [ask, workers] : classes) {
    if (ask->gpus() > 0) continue;
    const double step = std::min(std::ceil(ask->resources.cpu.real() * steps_per_millicore_), double{kSteps});
    starting[static_cast<std::size_t>(step)] += workers / cpu_only_workers;
  }
  const double pressure = std::min(cpu / gpus / cpu_per_gpu, kCrumbCap);
  const double price = kCrumbWorth * std::pow(pressure, kCrumbSteep) * gpus / cpu;
  double too_big = 1;
  for (std::size_t step = 0; step < kSteps; ++step) {
    too_big -= starting[step];
    per_millicore_[step] = price * std::pow(std::max(too_big, 0.0), kCrumbFade);
  }
}

}  // namespace berth::pricing
