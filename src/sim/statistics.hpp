#pragma once

#include <optional>
#include <span>

namespace berth {

struct Estimate {
  double mean = 0;
  /// Half the width of Student's 95% confidence interval. One sample has none.
  std::optional<double> margin{};
};

/// `samples` must not be empty.
Estimate estimate(std::span<const double> samples);

}  // namespace berth
