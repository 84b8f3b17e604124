#include "berth/report/split.hpp"

#include <cmath>

#include <fmt/format.h>

namespace berth {
namespace {

std::string describe_change(double seconds, std::string_view object) {
  if (seconds == 0) return fmt::format("leaves {} as it is", object);
  return fmt::format("{} {} by {}", seconds < 0 ? "shortens" : "lengthens", object,
                     format_value(Unit::kSeconds, std::abs(seconds)));
}

}  // namespace

std::string Split::Steps::format_change(double change) const {
  if (change == 0) return "none";
  std::string text = (change < 0 ? "-" : "+") + format_value(figure->unit, std::abs(change));
  if (baseline > 0) text += fmt::format(" ({:+.0f}%)", 100 * change / baseline);
  return text;
}

std::optional<Split> split_of(std::span<const PolicyResult> policies) {
  Split split{&policies.front(), baseline_of(policies)};
  if (!split.baseline) return std::nullopt;
  for (const char* key :
       {"wait_mean_seconds", "gpu_weighted_wait_mean_seconds", "wait_max_seconds"}) {
    const Figure& wait = figure(key);
    const auto baseline = wait.over(split.baseline->runs);
    const auto placed = wait.over(split.first->control_runs);
    const auto ordered = wait.over(split.first->runs);
    if (baseline && placed && ordered) {
      split.waits.push_back({&wait, baseline->mean, placed->mean, ordered->mean});
    }
  }
  return split.waits.empty() ? std::nullopt : std::optional(split);
}

std::string describe(const Split& split) {
  const Split::Steps& mean = split.waits.front();
  return fmt::format("Against {}, {}'s placement alone {}; its queue order then {}.",
                     split.baseline->policy->name, split.first->policy->name,
                     describe_change(mean.by_placement(), "the mean wait"),
                     describe_change(mean.by_order(), "it"));
}

}  // namespace berth
