#pragma once

#include <cstddef>
#include <vector>

#include "berth/placement/pricing/host.hpp"

namespace berth::pricing {

/// Free GPU, as its future tenants see it.
struct Prospect {
  /// What it will sell for, in whole GPUs.
  double worth = 0;
  /// The CPU and memory without which half of that is lost.
  Host want{};

  Prospect& operator+=(const Prospect& other) { return *this = *this + other; }
  friend Prospect operator+(const Prospect& a, const Prospect& b) {
    return {a.worth + b.worth, a.want + b.want};
  }
  friend Prospect operator-(const Prospect& a, const Prospect& b) {
    return {a.worth - b.worth, a.want - b.want};
  }
  friend Prospect operator*(double times, const Prospect& a) {
    return {times * a.worth, times * a.want};
  }
};

/// The free GPU of one pool, and the workers expected there.
struct HoleMarket {
  struct Holes {
    Share size;
    double count;
  };
  struct Buyers {
    Share share;
    /// Over any period: only the proportions count.
    double devices;
    /// What they ask for in all.
    Host asked;
  };

  double whole_gpus = 0;
  std::vector<Holes> holes{};
  std::vector<Buyers> buyers{};
  /// The GPU volume still expected once the whole GPUs have gone.
  double overflow = 0;
};

/// How many whole cells `share` covers, if a GPU has so many `cells`.
constexpr std::size_t cell_below(Share share, std::size_t cells) {
  return static_cast<std::size_t>(share.count) * cells / std::size_t{kWholeGpu.count};
}

/// Prices holes by the dual of the cutting-stock problem: put the expected workers in today's
/// holes, and open as few whole GPUs as possible. A hole is worth the dearest set of workers that
/// fits in it, so a sliver that nobody can use is worth nothing, and a size of worker that fills
/// holes in plenty is cheap.
///
/// The problem is smoothed by a little entropy. Prices then move gradually, and can be found by
/// scaling each size's until its use meets its demand, starting from the last ones.
class HolePrices {
 public:
  /// `turnover` is as in `Forecast`.
  void update(const HoleMarket& market, double turnover);

  const Prospect& of(Share hole) const { return prospects_[cell_below(hole, cells_)]; }
  const Prospect& of_whole_gpu() const { return prospects_[cells_]; }

 private:
  void regrid(std::size_t cells);

  /// A GPU is priced in so many equal cells.
  std::size_t cells_ = 1;
  /// By a worker's cells: (price - size) / temperature.
  std::vector<double> markup_{0, 0};
  /// By a hole's cells.
  std::vector<Prospect> prospects_{{}, {1}};
};

}  // namespace berth::pricing
