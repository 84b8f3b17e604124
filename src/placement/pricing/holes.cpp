#include "berth/placement/pricing/holes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace berth::pricing {
namespace {

/// In GPUs: fillings whose prices differ by about this much are near equals.
constexpr double kTemperature = 0.009;
/// Prices start from the last ones, so a few rounds keep up with the market.
constexpr int kRounds = 10;
/// In temperatures: the most that a price moves in one round.
constexpr double kMostStep = 3;
/// Whole GPUs on offer, for each one that is free. No packing wastes more than half, so there are
/// enough to keep their price at 1 until the overflow outweighs them.
constexpr double kAmpleGpus = 2;
/// Workers that come after the last whole GPU can only fill holes, so a GPU is worth opening for
/// them only up to this price for each GPU of their size, give or take the second figure.
constexpr double kReserve = 1.2;
constexpr double kElasticity = 0.05;
/// Free GPU loses half its worth when the node has only this part of the CPU or memory that its
/// likely tenants ask for. It is low because a policy can wait for frugal tenants; it has fewer to
/// choose from for a hole than for a whole GPU.
constexpr double kWholeWant = 0.11;
constexpr double kHoleWant = 0.3;
/// Where jobs leave, a large hole may soon be a whole GPU again. This part of a hole's worth then
/// goes by the square of its size.
constexpr double kHealing = 0.25;

/// Grids that hold the usual shares exactly: tenths, eighths, thirds, hundredths and so on.
constexpr std::array<std::size_t, 8> kGrids{8, 20, 48, 100, 120, 200, 400, 1000};
/// Cells times sizes, which is what a round costs.
constexpr std::size_t kMostWork = 25'000;
/// Smaller workers are priced as this large, which keeps the sums within a double's range.
constexpr Share kLeastShare{kWholeGpu.count / 200};

/// The workers that take so many cells.
struct Size {
  std::size_t cells = 0;
  double devices = 0;
  Host asked{};
  /// exp((price - size) / temperature).
  double weight = 0;
  double use = 0;
};

/// Workers round up and holes round down, so that no price counts on a fit that is not there.
std::size_t cell_above(Share share, std::size_t cells) {
  return cell_below(std::max(share, kLeastShare) - Share{1}, cells) + 1;
}

/// The coarsest grid on which shares round by next to nothing, or else the finest affordable.
std::size_t choose_grid(const std::vector<HoleMarket::Buyers>& buyers) {
  std::size_t chosen = kGrids.front();
  for (const std::size_t cells : kGrids) {
    std::vector<bool> is_used(cells + 1);
    std::size_t sizes = 0;
    double devices = 0;
    double rounding = 0;
    for (const HoleMarket::Buyers& group : buyers) {
      const std::size_t size = cell_above(group.share, cells);
      if (!is_used[size]) ++sizes;
      is_used[size] = true;
      devices += group.devices;
      rounding += group.devices * (static_cast<double>(size) / static_cast<double>(cells) -
                                   in_gpus(std::max(group.share, kLeastShare)));
    }
    if (cells * sizes > kMostWork) break;
    chosen = cells;
    if (rounding <= 1e-4 * devices) break;
  }
  return chosen;
}

/// For each hole, the sum over all ways to fill it of exp((their price - the hole) / temperature).
void weigh_fillings(const std::vector<Size>& sizes, std::vector<double>& fillings) {
  const std::size_t whole = fillings.size() - 1;
  const double decay = std::exp(-1 / (kTemperature * static_cast<double>(whole)));
  double left_empty = 1;
  for (std::size_t hole = 0; hole <= whole; ++hole, left_empty *= decay) {
    // A whole GPU can also stay whole, at a price of 1.
    double sum = hole == whole ? 1 : left_empty;
    for (const Size& size : sizes) {
      if (size.cells > hole) break;
      sum += size.weight * fillings[hole - size.cells];
    }
    fillings[hole] = sum;
  }
}

/// How many workers of each size these holes take, if each filling is as likely as it is heavy.
void count_use(std::vector<Size>& sizes, const std::vector<double>& fillings,
               std::vector<double> flow) {
  for (std::size_t hole = flow.size(); hole-- > 0;) {
    double sum = flow[hole] / fillings[hole];
    for (const Size& size : sizes) {
      if (hole + size.cells >= flow.size()) break;
      sum += size.weight * flow[hole + size.cells];
    }
    flow[hole] = sum;
  }
  for (Size& size : sizes) {
    const auto from = flow.begin() + static_cast<std::ptrdiff_t>(size.cells);
    size.use = size.weight * std::transform_reduce(from, flow.end(), fillings.begin(), 0.0);
  }
}

double gpus_in(std::size_t count, std::size_t cells) {
  return static_cast<double>(count) / static_cast<double>(cells);
}

/// Moves each size's markup until its use meets its demand, and returns the fillings' weights. For
/// each of its devices a size expects `sure` workers, and `optional` more if it is cheap.
std::vector<double> balance(std::vector<Size>& sizes, const std::vector<double>& holes, double sure,
                            double optional, std::vector<double>& markups) {
  std::vector<double> fillings(holes.size());
  const auto share_of = [&](const Size& size) { return gpus_in(size.cells, holes.size() - 1); };
  for (int round = 0;; ++round) {
    for (Size& size : sizes) {
      // No price is below nothing, or above a whole GPU or twice the size.
      const double share = share_of(size);
      double& markup = markups[size.cells];
      markup = std::clamp(markup, -share / kTemperature - kMostStep,
                          std::min(share, 1 - share) / kTemperature + 1);
      size.weight = std::exp(markup);
    }
    weigh_fillings(sizes, fillings);
    if (round == kRounds) return fillings;
    count_use(sizes, fillings, holes);
    for (const Size& size : sizes) {
      const double price_per_gpu = 1 + markups[size.cells] * kTemperature / share_of(size);
      const double taken = 1 / (1 + std::exp((price_per_gpu - kReserve) / kElasticity));
      const double shortfall =
          std::log((size.devices * (sure + taken * optional) + 1e-9) / (size.use + 1e-100));
      // About 1 / share workers share a GPU and all move at once; a full step would overshoot.
      const double step = shortfall * std::min(1.0, 1.5 * share_of(size));
      markups[size.cells] += std::clamp(step, -kMostStep, kMostStep);
    }
  }
}

}  // namespace

void HolePrices::update(const HoleMarket& market, double turnover) {
  regrid(choose_grid(market.buyers));
  std::vector<Size> sizes(cells_ + 1);
  double volume = 0;
  Host all_asked;
  for (const auto& [share, devices, asked] : market.buyers) {
    const std::size_t size = cell_above(share, cells_);
    sizes[size] = {size, sizes[size].devices + devices, sizes[size].asked + asked};
    volume += devices * gpus_in(size, cells_);
    all_asked += asked;
  }
  if (volume <= 0) return;
  std::erase_if(sizes, [&](const Size& size) { return size.devices <= 0 || size.cells == cells_; });

  std::vector<double> holes(cells_ + 1);
  for (const auto& [size, count] : market.holes) holes[cell_below(size, cells_)] += count;
  holes[cells_] = kAmpleGpus * market.whole_gpus + 1;
  const std::vector<double> fillings =
      balance(sizes, holes, market.whole_gpus / volume, market.overflow / volume, markup_);

  for (std::size_t hole = 0; hole < cells_; ++hole) {
    const double gpus = gpus_in(hole, cells_);
    const double price = std::clamp(gpus + kTemperature * std::log(fillings[hole]), 0.0, 1.0);
    Prospect& prospect = prospects_[hole] = {std::lerp(price, gpus * gpus, turnover * kHealing)};
    for (const Size& size : sizes) {
      if (size.cells > hole) break;
      const std::size_t rest = hole - size.cells;
      const double chance = size.weight * fillings[rest] / fillings[hole];
      prospect.want += chance * (kHoleWant / size.devices * size.asked + prospects_[rest].want);
    }
  }
  prospects_[cells_] = {1, kWholeWant / volume * all_asked};
}

void HolePrices::regrid(std::size_t cells) {
  std::vector<double> markup(cells + 1);
  for (std::size_t size = 0; size <= cells; ++size) {
    markup[size] = markup_[(size * cells_ + cells - 1) / cells];
  }
  markup_ = std::move(markup);
  prospects_.resize(cells + 1);
  cells_ = cells;
}

}  // namespace berth::pricing
