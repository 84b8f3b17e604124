#include "berth/report/figures.hpp"

#include <array>
#include <vector>

namespace berth {
namespace {

template <auto Member>
std::optional<double> field(const Outcome& outcome) {
  return outcome.*Member;
}

template <auto Member>
std::optional<double> cause(const Outcome& outcome) {
  return outcome.idle.*Member;
}

}  // namespace

std::optional<Estimate> Figure::over(std::span<const Outcome> runs) const {
  std::vector<double> samples;
  for (const Outcome& run : runs) {
    if (const auto value = read(run)) samples.push_back(*value);
  }
  if (samples.empty()) return std::nullopt;
  return estimate(samples);
}

std::span<const Figure> figures() {
  using enum Figure::Topic;
  using enum Figure::Unit;
  static constexpr auto kFigures = std::to_array<Figure>({
      {"allocated_percent", "allocated", kAllocation, kPercent, field<&Outcome::allocated_percent>},
      {"allocated_percent_at_full_load", "at 100% load", kAllocation, kPercent,
       field<&Outcome::allocated_percent_at_full_load>},
      {"dropped_percent", "volume dropped", kAllocation, kPercent,
       field<&Outcome::dropped_percent>},
      {"free_nodes", "free nodes", kAllocation, kCount, field<&Outcome::free_nodes>},
      {"started", "started", kJobs, kCount, field<&Outcome::started>},
      {"dropped", "dropped", kJobs, kCount, field<&Outcome::dropped>},
      {"multi_gpu_dropped", "multi-GPU dropped", kJobs, kCount, field<&Outcome::multi_gpu_dropped>},
      {"never_fit", "never fit", kJobs, kCount, field<&Outcome::never_fit>},
      {"wait_mean_seconds", "mean", kWaits, kSeconds, field<&Outcome::wait_mean>},
      {"wait_median_seconds", "median", kWaits, kSeconds, field<&Outcome::wait_median>},
      {"wait_p95_seconds", "p95", kWaits, kSeconds, field<&Outcome::wait_p95>},
      {"wait_max_seconds", "worst", kWaits, kSeconds, field<&Outcome::wait_max>},
      {"multi_gpu_wait_mean_seconds", "multi-GPU mean", kWaits, kSeconds,
       field<&Outcome::multi_gpu_wait_mean>},
      {"idle_slivers_percent", "slivers", kIdle, kPercent, cause<&IdleCauses::slivers>},
      {"idle_cpu_or_memory_percent", "CPU or memory", kIdle, kPercent,
       cause<&IdleCauses::cpu_or_memory>},
      {"idle_wrong_model_percent", "wrong model", kIdle, kPercent, cause<&IdleCauses::wrong_model>},
      {"idle_scattered_percent", "scattered", kIdle, kPercent, cause<&IdleCauses::scattered>},
      {"idle_spare_percent", "spare", kIdle, kPercent, cause<&IdleCauses::spare>},
  });
  return kFigures;
}

}  // namespace berth
