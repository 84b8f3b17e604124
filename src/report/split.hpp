#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "berth/report/figures.hpp"

namespace berth {

/// How the first policy comes to differ from one that ran under another queue order: first its
/// placement takes the place of the baseline's, and then its order does.
struct Split {
  struct Steps {
    const Figure* figure;
    double baseline;
    double placed;
    double ordered;

    double by_placement() const { return placed - baseline; }
    double by_order() const { return ordered - placed; }
    /// "-1.2 h (-35%)". The percentage is of the baseline, so that those of both steps add up.
    std::string format_change(double change) const;
  };

  const PolicyResult* first;
  const PolicyResult* baseline;
  /// The mean wait, then the GPU-weighted one if any job uses a GPU, then the worst.
  std::vector<Steps> waits{};
};

/// Nothing if all ran under one order, or if there are no waits.
std::optional<Split> split_of(std::span<const PolicyResult> policies);

/// What each step does to the mean wait, in a sentence.
std::string describe(const Split& split);

}  // namespace berth
