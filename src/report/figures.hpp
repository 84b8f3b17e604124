#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "berth/report/units.hpp"
#include "berth/sim/experiment.hpp"

namespace berth {

enum class Topic : std::uint8_t {
  kGpus,
  kJobs,
  kWaits,
  kCompletion,
  kQueues,
  kRestarts,
  kLinks,
  kIdle
};

/// One number of an `Outcome`, a `Group` or a `Level`, as every report names and shows it.
template <class Subject>
struct FigureOf {
  std::string_view key;
  std::string_view heading;
  Topic topic;
  Unit unit;
  std::optional<double> (*read)(const Subject&);

  /// Over the runs that have this figure, if any does.
  std::optional<Estimate> over(std::span<const Subject> runs) const {
    std::vector<double> samples;
    for (const Subject& run : runs) {
      if (const auto value = read(run); value && !std::isnan(*value)) samples.push_back(*value);
    }
    if (samples.empty()) return std::nullopt;
    return estimate(samples);
  }
};

using Figure = FigureOf<Outcome>;
using GroupFigure = FigureOf<Group>;
using LevelFigure = FigureOf<Level>;

std::span<const Figure> figures();
std::span<const GroupFigure> group_figures();
std::span<const LevelFigure> level_figures();
/// The key must be among those above.
const Figure& figure(std::string_view key);
const GroupFigure& group_figure(std::string_view key);
const LevelFigure& level_figure(std::string_view key);

/// The figure under each policy.
Estimates compare(const Figure& figure, std::span<const PolicyResult> policies);

/// That level of each run. The cluster must have links or tiers.
std::vector<Level> level_in(std::span<const Outcome> runs, int level);
Estimates compare(const LevelFigure& figure, int level, std::span<const PolicyResult> policies);

/// The jobs of one size, or of one queue.
struct Slice {
  std::string_view name;
  std::vector<Group> Outcome::* groups;
  std::size_t index;

  std::vector<Group> in(std::span<const Outcome> runs) const;
  /// Those that started.
  std::int64_t jobs(const PolicyResult& result) const;
  Estimates compare(const GroupFigure& figure, std::span<const PolicyResult> policies) const;
};

/// Those of which any job started: from small to large, and by jobs started, the most first.
std::vector<Slice> size_slices(std::span<const PolicyResult> policies);
std::vector<Slice> queue_slices(std::span<const PolicyResult> policies, const Queues& queues);

}  // namespace berth
