#include "berth/placement/pricing/holes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace berth::pricing {
namespace {

constexpr double kTemperature = 0.005;
constexpr double kRounds = 10;
constexpr double kMostStep = 3;
constexpr double kHorizon = 1;
constexpr double kSpareGpus = 1.5;
constexpr double kSpareOver = 0.12;
constexpr double kReserve = 1.5;
constexpr double kElasticity = 0.1;
constexpr double kWholeWant = 0.2;
constexpr double kHoleWant = 0.4;
constexpr double kMemoryWant = 1.1;

using Cells = std::array<double, kCells + 1>;

constexpr double gpus_in(std::size_t cell) { return static_cast<double>(cell) / kCells; }

/// The workers of one size.
struct Size {
  std::size_t cell;
  /// exp((price - size) / temperature).
  double weight = 0;
  double use = 0;
};

/// For each hole, the sum over all ways to fill it of exp((their price - the hole) / temperature).
Cells weigh_fillings(const std::vector<Size>& sizes) {
  Cells fillings;
  const double decay = std::exp(-gpus_in(1) / kTemperature);
  double left_empty = 1;
  for (std::size_t hole = 0; hole <= kCells; ++hole, left_empty *= decay) {
    // A whole GPU can also stay whole, at a price of 1.
    double sum = hole == kCells ? 1 : left_empty;
    for (const Size& size : sizes) {
      if (size.cell > hole) break;
      sum += size.weight * fillings[hole - size.cell];
    }
    fillings[hole] = sum;
  }
  return fillings;
}

/// How many workers of each size these holes take, if each filling is as likely as it is heavy.
void count_use(std::vector<Size>& sizes, const Cells& fillings, const Cells& holes) {
  Cells flow;
  for (std::size_t hole = kCells + 1; hole-- > 0;) {
    double sum = holes[hole] / fillings[hole];
    for (const Size& size : sizes) {
      if (hole + size.cell > kCells) break;
      sum += size.weight * flow[hole + size.cell];
    }
    flow[hole] = sum;
  }
  for (Size& size : sizes) {
    size.use = size.weight * std::transform_reduce(flow.begin() + size.cell, flow.end(), fillings.begin(), 0.0);
  }
}

}  // namespace

void HolePrices::update(const HoleMarket& market) {
  std::vector<Size> sizes;
  double volume = 0;
  Host asked;
  for (std::size_t cell = 1; cell <= kCells; ++cell) {
    if (market.workers[cell] <= 0) continue;
    if (cell < kCells) sizes.push_back({cell, std::exp(markup_[cell])});
    volume += market.workers[cell] * gpus_in(cell);
    asked += market.asked[cell];
  }
  const double horizon = kHorizon * market.holes[kCells];
  Cells holes = market.holes;
  holes[kCells] = kSpareGpus * horizon + kSpareOver * market.overflow + 1;

  Cells fillings = weigh_fillings(sizes);
  for (int round = 0; round < kRounds; ++round) {
    count_use(sizes, fillings, holes);
    for (Size& size : sizes) {
      const double share = gpus_in(size.cell);
      double& markup = markup_[size.cell];
      const double price_per_gpu = 1 + markup * kTemperature / share;
      const double overflow = market.overflow / (1 + std::exp((price_per_gpu - kReserve) / kElasticity));
      const double demand = market.workers[size.cell] / volume * (horizon + overflow);
      const double step = std::log((demand + 1e-9) / (size.use + 1e-300)) * std::min(1.0, 6 * share);
      markup = std::clamp(markup + std::clamp(step, -kMostStep, kMostStep), -share / kTemperature - kMostStep,
                          (1 - share) / kTemperature + kMostStep);
      size.weight = std::exp(markup);
    }
    fillings = weigh_fillings(sizes);
  }

  for (std::size_t hole = 0; hole < kCells; ++hole) {
    Prospect& prospect = prospects_[hole];
    prospect = {std::clamp(gpus_in(hole) + kTemperature * std::log(fillings[hole]), 0.0, 1.0)};
    for (const Size& size : sizes) {
      if (size.cell > hole) break;
      const double chance = size.weight * fillings[hole - size.cell] / fillings[hole];
      Host own = kHoleWant / market.workers[size.cell] * market.asked[size.cell];
      own.memory *= kMemoryWant;
      prospect.want += chance * (own + prospects_[hole - size.cell].want);
    }
  }
  prospects_[kCells] = {1, volume > 0 ? kWholeWant / volume * asked : Host{}};
  prospects_[kCells].want.memory *= kMemoryWant;
}

}  // namespace berth::pricing
