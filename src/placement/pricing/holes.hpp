#pragma once

#include <array>
#include <cstddef>

#include "berth/placement/pricing/host.hpp"

namespace berth::pricing {

/// Shares are priced in hundredths of a GPU. Holes and workers both round down, so that whatever
/// fits is seen to.
inline constexpr std::size_t kCells = 100;
constexpr std::size_t cell_of(Share share) {
  return static_cast<std::size_t>(share.count) / (kWholeGpu.count / kCells);
}

/// Free GPU, as its future tenants see it.
struct Prospect {
  /// What it will sell for, in whole GPUs.
  double worth = 0;
  /// The CPU and memory without which half of that is lost.
  Host want{};

  Prospect& operator+=(const Prospect& other) { return *this = *this + other; }
  friend Prospect operator+(const Prospect& a, const Prospect& b) { return {a.worth + b.worth, a.want + b.want}; }
  friend Prospect operator-(const Prospect& a, const Prospect& b) { return {a.worth - b.worth, a.want - b.want}; }
  friend Prospect operator*(double times, const Prospect& a) { return {times * a.worth, times * a.want}; }
};

/// The holes of one pool and the workers expected there, by cell. The last cell is a whole GPU.
struct HoleMarket {
  std::array<double, kCells + 1> holes{};
  /// In devices, over any period: only their proportions count.
  std::array<double, kCells + 1> workers{};
  /// What those workers ask for in all.
  std::array<Host, kCells + 1> asked{};
  /// The GPU volume still expected once the whole GPUs have gone.
  double overflow = 0;
};

/// Prices holes by the dual of the cutting-stock problem: put the expected workers in today's
/// holes, and open as few whole GPUs as possible. A hole is worth the dearest set of workers that
/// fits in it, so a sliver that nobody can use is worth nothing, and a size of worker that fills
/// holes in plenty is cheap.
///
/// The problem is smoothed by a little entropy. Prices then move gradually, and can be found by
/// scaling each size's until its use meets its demand, starting from the last ones.
class HolePrices {
 public:
  void update(const HoleMarket& market);

  const Prospect& of(Share hole) const { return prospects_[cell_of(hole)]; }
  const Prospect& of_whole_gpu() const { return prospects_[kCells]; }

 private:
  /// By cell: (price - size) / temperature.
  std::array<double, kCells> markup_{};
  std::array<Prospect, kCells + 1> prospects_{};
};

}  // namespace berth::pricing
