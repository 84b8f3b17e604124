#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/sim/statistics.hpp"

namespace berth {

enum class Unit : std::uint8_t { kCount, kPercent, kSeconds, kGpuHours, kIndex, kBandwidth };

/// One figure under several policies, some of which may not have it.
using Estimates = std::vector<std::optional<Estimate>>;

bool any_present(const Estimates& estimates);
bool any_varies(const Estimates& estimates);
/// Zero if it is absent.
inline double mean_of(const std::optional<Estimate>& estimate) {
  return estimate ? estimate->mean : 0;
}
double largest(const Estimates& estimates);

/// "1.5 h", in the unit that suits it.
std::string format_value(Unit unit, double value);

/// All in one unit, so that their digits line up, and with their margins if any has one.
std::vector<std::string> format_estimates(Unit unit, const Estimates& estimates);

}  // namespace berth
