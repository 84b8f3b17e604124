#include "berth/report/units.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include <fmt/format.h>

namespace berth {
namespace {

struct Scale {
  double unit;
  int decimals;
  std::string_view suffix;

  std::string digits(double value) const { return fmt::format("{:.{}f}", value / unit, decimals); }
  std::string format(double value) const { return digits(value).append(suffix); }
};

Scale scale_for(Unit unit, std::span<const double> values) {
  const auto [least, most] = std::ranges::minmax(values);
  const auto is_whole = [](double value) { return value == std::round(value); };
  switch (unit) {
    case Unit::kCount:
      return {1, std::ranges::all_of(values, is_whole) ? 0 : 1, ""};
    case Unit::kPercent:
      return {1, 2, "%"};
    case Unit::kGpuHours:
      return {1, most < 100 ? 1 : 0, " GPU-h"};
    case Unit::kIndex:
      return {1, 3, ""};
    case Unit::kBandwidth:
      return {1, 1, " GB/s"};
    case Unit::kSeconds:
      break;
  }
  if (least >= 3600 || most >= 60'000) return {3600, 1, " h"};
  if (least >= 60 || most >= 6000) return {60, 1, " min"};
  return {1, 1, " s"};
}

double margin_of(const std::optional<Estimate>& estimate) {
  return estimate ? estimate->margin.value_or(0) : 0;
}

}  // namespace

bool any_present(const Estimates& estimates) {
  return std::ranges::any_of(estimates, &std::optional<Estimate>::has_value);
}

bool any_varies(const Estimates& estimates) {
  return std::ranges::any_of(estimates, [](double margin) { return margin > 1e-9; }, margin_of);
}

double largest(const Estimates& estimates) {
  return mean_of(std::ranges::max(estimates, {}, mean_of));
}

std::string format_value(Unit unit, double value) {
  return scale_for(unit, {&value, 1}).format(value);
}

std::vector<std::string> format_estimates(Unit unit, const Estimates& estimates) {
  std::vector<std::string> cells(estimates.size(), "-");
  std::vector<double> means;
  double widest = 0;
  for (const auto& estimate : estimates) {
    if (estimate) means.push_back(estimate->mean);
    widest = std::max(widest, margin_of(estimate));
  }
  if (means.empty()) return cells;
  const Scale scale = scale_for(unit, means);
  const bool has_margins = any_varies(estimates);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!estimates[i]) continue;
    cells[i] = scale.format(mean_of(estimates[i]));
    if (has_margins) {
      cells[i] += fmt::format(" ±{:<{}}", scale.digits(margin_of(estimates[i])),
                              scale.digits(widest).size());
    }
  }
  return cells;
}

}  // namespace berth
