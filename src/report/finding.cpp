#include "berth/report/finding.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include "berth/report/summary.hpp"

namespace berth {
namespace {

/// A figure that policies can be ranked by, and the words for it.
struct Measure {
  std::string_view key;
  std::string_view noun;
  std::string_view less;
  std::string_view more;
  bool less_is_better = true;

  double of(const PolicyResult& result) const { return mean_of(figure(key).over(result.runs)); }
  double cost(const PolicyResult& result) const {
    return less_is_better ? of(result) : -of(result);
  }
  std::string text(const PolicyResult& result) const {
    return format_value(figure(key).unit, of(result));
  }
};

constexpr Measure kMeanWait{"wait_mean_seconds", "the mean wait", "shorter", "longer"};
constexpr Measure kWorstWait{"wait_max_seconds", "the worst wait", "shorter", "longer"};
constexpr Measure kJobsDropped{"dropped", "the number of jobs dropped", "lower", "higher"};
constexpr Measure kVolumeDropped{"dropped_percent", "the GPU volume dropped", "lower", "higher"};
constexpr Measure kAllocation{"allocated_percent", "GPU allocation", "lower", "higher", false};

/// Null if every job that could fit started at once, so that there is nothing to rank by.
const Measure* measure_for(const Results& results) {
  if (results.experiment.fill) return &kAllocation;
  if (any_waited(results)) return &kMeanWait;
  const auto dropped_volume = [](const PolicyResult& result) {
    return kVolumeDropped.of(result) > 0;
  };
  if (std::ranges::any_of(results.policies, dropped_volume)) return &kVolumeDropped;
  const auto dropped_any = [](const PolicyResult& result) {
    return std::ranges::any_of(result.runs,
                               [](const Outcome& run) { return run.dropped > run.never_fit; });
  };
  return std::ranges::any_of(results.policies, dropped_any) ? &kJobsDropped : nullptr;
}

/// Runs come in pairs with the same input, so it is their differences that are judged.
bool is_within_noise(const Measure& measure, const PolicyResult& a, const PolicyResult& b) {
  const auto read = figure(measure.key).read;
  std::vector<double> differences;
  differences.reserve(a.runs.size());
  for (std::size_t run = 0; run < a.runs.size(); ++run) {
    differences.push_back(read(a.runs[run]).value_or(0) - read(b.runs[run]).value_or(0));
  }
  const auto [mean, margin] = estimate(differences);
  return std::abs(mean) <= margin.value_or(0);
}

/// "42% shorter than", "the same as".
std::string relation(const Measure& measure, const PolicyResult& first, const PolicyResult& rival) {
  const double own = measure.of(first);
  const double other = measure.of(rival);
  if (own == other) return "the same as";
  if (measure.text(first) == measure.text(rival)) return "about the same as";
  const std::string_view way = own < other ? measure.less : measure.more;
  if (is_within_noise(measure, first, rival)) return fmt::format("not clearly {} than", way);
  if (figure(measure.key).unit == Unit::kPercent) {
    return fmt::format("{:.2f} points {} than", std::abs(own - other), way);
  }
  // Rounding must not make a change read as none, or as all.
  const double percent = other > 0 ? std::round(100 * std::abs(own - other) / other) : 0;
  if (percent == 0 || percent == 100) return fmt::format("{} than", way);
  return fmt::format("{}% {} than", percent, way);
}

/// A mean wait can be bought by dropping jobs or by starving a few, so say if either goes against.
std::string caveat(const PolicyResult& first, const PolicyResult& rival) {
  const bool wins = kMeanWait.of(first) < kMeanWait.of(rival);
  const bool ties = kMeanWait.of(first) == kMeanWait.of(rival);
  for (const Measure& measure : {kJobsDropped, kWorstWait}) {
    const bool is_less = measure.of(first) < measure.of(rival);
    if (measure.text(first) == measure.text(rival) || (is_less == wins && !ties)) continue;
    return fmt::format(", but {} is {} ({} against {})", measure.noun,
                       is_less ? measure.less : measure.more, measure.text(first),
                       measure.text(rival));
  }
  return "";
}

std::string among_policies(const Results& results) {
  const PolicyResult& first = results.policies.front();
  const auto others = results.policies.subspan(1);
  const Measure* measure = measure_for(results);
  if (!measure) {
    if (first.runs.front().started == 0) return "No job can fit this cluster.";
    return fmt::format("With {}, every job that can fit starts at once.",
                       others.empty() ? first.policy->name : "each of these policies");
  }
  const std::string opening =
      fmt::format("With {}, {} is {}", first.policy->name, measure->noun, measure->text(first));
  if (others.empty()) {
    const Measure& second = measure == &kAllocation ? kVolumeDropped : kAllocation;
    return fmt::format("{}, and {} is {}.", opening, second.noun, second.text(first));
  }
  const PolicyResult& rival = *std::ranges::min_element(
      others, {}, [&](const PolicyResult& result) { return measure->cost(result); });
  return fmt::format("{}, {} with {} ({}{}){}.", opening, relation(*measure, first, rival),
                     rival.policy->name, measure->text(rival),
                     others.size() > 1 ? ", the best of the others" : "",
                     measure == &kMeanWait ? caveat(first, rival) : "");
}

}  // namespace

std::string finding_of(const Results& results) {
  const PolicyResult* const recorded = results.recorded();
  if (!recorded || !recorded->runs.front().wait_mean) return among_policies(results);
  return fmt::format("{} As recorded, {} was {}.", among_policies(results), kMeanWait.noun,
                     kMeanWait.text(*recorded));
}

}  // namespace berth
