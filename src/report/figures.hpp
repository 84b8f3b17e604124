#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "berth/sim/experiment.hpp"
#include "berth/sim/statistics.hpp"

namespace berth {

/// One number of an `Outcome`, as every report names and shows it.
struct Figure {
  enum class Unit : std::uint8_t { kCount, kPercent, kSeconds };
  enum class Topic : std::uint8_t { kAllocation, kJobs, kWaits, kIdle };

  std::string_view key;
  std::string_view heading;
  Topic topic;
  Unit unit;
  std::optional<double> (*read)(const Outcome&);

  /// Over the runs that have this figure, if any does.
  std::optional<Estimate> over(std::span<const Outcome> runs) const;
};

std::span<const Figure> figures();

}  // namespace berth
