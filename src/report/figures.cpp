#include "berth/report/figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace berth {
namespace {

using enum Topic;
using enum Unit;

template <auto Member, class Subject = Outcome>
std::optional<double> field(const Subject& subject) {
  return subject.*Member;
}

template <auto Member>
std::optional<double> cause(const Outcome& outcome) {
  return outcome.idle.*Member;
}

/// The jobs of the slice that started, over all runs of all policies.
double started_in(const Slice& slice, std::span<const PolicyResult> policies) {
  double jobs = 0;
  for (const PolicyResult& result : policies) {
    for (const Group& group : slice.in(result.runs)) jobs += group.started;
  }
  return jobs;
}

}  // namespace

std::span<const Figure> figures() {
  static constexpr auto kFigures = std::to_array<Figure>({
      {"allocated_percent", "allocated", kGpus, kPercent, field<&Outcome::allocated_percent>},
      {"allocated_percent_while_waiting", "while jobs wait", kGpus, kPercent,
       field<&Outcome::allocated_percent_while_waiting>},
      {"allocated_percent_at_full_load", "at 100% load", kGpus, kPercent,
       field<&Outcome::allocated_percent_at_full_load>},
      {"stranded_gpu_hours", "stranded", kGpus, kGpuHours, field<&Outcome::stranded_gpu_hours>},
      {"dropped_percent", "volume dropped", kGpus, kPercent, field<&Outcome::dropped_percent>},
      {"free_nodes", "free nodes", kGpus, kCount, field<&Outcome::free_nodes>},

      {"started", "started", kJobs, kCount, field<&Outcome::started>},
      {"dropped", "dropped", kJobs, kCount, field<&Outcome::dropped>},
      {"multi_gpu_dropped", "multi-GPU dropped", kJobs, kCount, field<&Outcome::multi_gpu_dropped>},
      {"never_fit", "never fit", kJobs, kCount, field<&Outcome::never_fit>},

      {"wait_mean_seconds", "mean", kWaits, kSeconds, field<&Outcome::wait_mean>},
      {"gpu_weighted_wait_mean_seconds", "GPU-weighted", kWaits, kSeconds,
       field<&Outcome::gpu_weighted_wait_mean>},
      {"wait_median_seconds", "median", kWaits, kSeconds, field<&Outcome::wait_median>},
      {"wait_p95_seconds", "p95", kWaits, kSeconds, field<&Outcome::wait_p95>},
      {"wait_max_seconds", "worst", kWaits, kSeconds, field<&Outcome::wait_max>},
      {"multi_gpu_wait_mean_seconds", "multi-GPU mean", kWaits, kSeconds,
       field<&Outcome::multi_gpu_wait_mean>},

      {"completion_mean_seconds", "mean", kCompletion, kSeconds, field<&Outcome::completion_mean>},
      {"completion_median_seconds", "median", kCompletion, kSeconds,
       field<&Outcome::completion_median>},
      {"completion_p95_seconds", "p95", kCompletion, kSeconds, field<&Outcome::completion_p95>},
      {"completion_max_seconds", "worst", kCompletion, kSeconds, field<&Outcome::completion_max>},

      {"fairness", "fairness", kQueues, kIndex, field<&Outcome::fairness>},
      {"worst_queue_wait_mean_seconds", "worst queue's mean wait", kQueues, kSeconds,
       field<&Outcome::worst_queue_wait_mean>},

      {"moves", "moves", kRestarts, kCount, field<&Outcome::moves>},
      {"gpu_hours_lost_to_moves", "lost to moves", kRestarts, kGpuHours,
       field<&Outcome::gpu_hours_lost_to_moves>},
      {"preemptions", "preemptions", kRestarts, kCount, field<&Outcome::preemptions>},
      {"gpu_hours_lost_to_preemption", "lost to preemption", kRestarts, kGpuHours,
       field<&Outcome::gpu_hours_lost_to_preemption>},

      {"multi_gpu_started", "multi-GPU jobs", kLinks, kCount, field<&Outcome::multi_gpu_started>},
      {"rings_missed", "ring missed", kLinks, kCount, field<&Outcome::rings_missed>},
      {"rings_impossible", "none possible", kLinks, kCount, field<&Outcome::rings_impossible>},
      {"bandwidth_mean_gb_per_second", "bandwidth", kLinks, kBandwidth,
       field<&Outcome::bandwidth_mean>},
      {"bandwidth_percent_of_best", "of the best", kLinks, kPercent,
       field<&Outcome::bandwidth_percent_of_best>},
      {"preferences_met_percent", "preferences met", kLinks, kPercent,
       field<&Outcome::preferences_met_percent>},
      {"gpu_hours_lost_to_links", "lost to links", kLinks, kGpuHours,
       field<&Outcome::gpu_hours_lost_to_links>},

      {"idle_slivers_percent", "slivers", kIdle, kPercent, cause<&IdleCauses::slivers>},
      {"idle_cpu_or_memory_percent", "CPU or memory", kIdle, kPercent,
       cause<&IdleCauses::cpu_or_memory>},
      {"idle_wrong_model_percent", "wrong model", kIdle, kPercent, cause<&IdleCauses::wrong_model>},
      {"idle_scattered_percent", "scattered", kIdle, kPercent, cause<&IdleCauses::scattered>},
      {"idle_held_back_percent", "held back", kIdle, kPercent, cause<&IdleCauses::held_back>},
      {"idle_spare_percent", "spare", kIdle, kPercent, cause<&IdleCauses::spare>},
  });
  return kFigures;
}

std::span<const GroupFigure> group_figures() {
  static constexpr auto kFigures = std::to_array<GroupFigure>({
      {"started", "started", kJobs, kCount, field<&Group::started>},
      {"wait_mean_seconds", "mean", kWaits, kSeconds, field<&Group::wait_mean>},
      {"wait_median_seconds", "median", kWaits, kSeconds, field<&Group::wait_median>},
      {"wait_p95_seconds", "p95", kWaits, kSeconds, field<&Group::wait_p95>},
      {"wait_max_seconds", "worst", kWaits, kSeconds, field<&Group::wait_max>},
      {"completion_mean_seconds", "mean", kCompletion, kSeconds, field<&Group::completion_mean>},
      {"completion_median_seconds", "median", kCompletion, kSeconds,
       field<&Group::completion_median>},
      {"completion_p95_seconds", "p95", kCompletion, kSeconds, field<&Group::completion_p95>},
      {"completion_max_seconds", "worst", kCompletion, kSeconds, field<&Group::completion_max>},
      {"fair_share_percent", "fair share", kQueues, kPercent, field<&Group::fair_share_percent>},
  });
  return kFigures;
}

std::span<const LevelFigure> level_figures() {
  static constexpr auto kFigures = std::to_array<LevelFigure>({
      {"gangs", "gangs", kLinks, kCount, field<&Level::gangs>},
      {"too_wide", "too wide", kLinks, kCount, field<&Level::too_wide>},
      {"too_wide_percent", "of gangs", kLinks, kPercent, field<&Level::too_wide_percent>},
      {"free_domains", "wholly free", kLinks, kCount, field<&Level::free_domains>},
  });
  return kFigures;
}

const Figure& figure(std::string_view key) {
  return *std::ranges::find(figures(), key, &Figure::key);
}

const GroupFigure& group_figure(std::string_view key) {
  return *std::ranges::find(group_figures(), key, &GroupFigure::key);
}

const LevelFigure& level_figure(std::string_view key) {
  return *std::ranges::find(level_figures(), key, &LevelFigure::key);
}

Estimates compare(const Figure& figure, std::span<const PolicyResult> policies) {
  Estimates estimates;
  for (const PolicyResult& result : policies) estimates.push_back(figure.over(result.runs));
  return estimates;
}

std::vector<Level> level_in(std::span<const Outcome> runs, int level) {
  std::vector<Level> found;
  for (const Outcome& run : runs) found.push_back(run.by_level[level]);
  return found;
}

Estimates compare(const LevelFigure& figure, int level, std::span<const PolicyResult> policies) {
  Estimates estimates;
  for (const PolicyResult& result : policies) {
    estimates.push_back(figure.over(level_in(result.runs, level)));
  }
  return estimates;
}

std::vector<Group> Slice::in(std::span<const Outcome> runs) const {
  std::vector<Group> found;
  for (const Outcome& run : runs) {
    if (index < (run.*groups).size()) found.push_back((run.*groups)[index]);
  }
  return found;
}

std::int64_t Slice::jobs(const PolicyResult& result) const {
  return std::llround(mean_of(group_figure("started").over(in(result.runs))));
}

Estimates Slice::compare(const GroupFigure& figure, std::span<const PolicyResult> policies) const {
  Estimates estimates;
  for (const PolicyResult& result : policies) estimates.push_back(figure.over(in(result.runs)));
  return estimates;
}

std::vector<Slice> size_slices(std::span<const PolicyResult> policies) {
  std::vector<Slice> slices;
  for (std::size_t i = 0; i < kSizeClasses.size(); ++i) {
    const Slice slice{kSizeClasses[i].name, &Outcome::by_size, i};
    if (started_in(slice, policies) > 0) slices.push_back(slice);
  }
  return slices;
}

std::vector<Slice> queue_slices(std::span<const PolicyResult> policies, const Queues& queues) {
  std::vector<Slice> slices;
  std::vector<double> jobs;
  for (const QueueId id : queues.ids()) {
    const Slice slice{queues[id].name, &Outcome::by_queue, index_of(id)};
    if (jobs.emplace_back(started_in(slice, policies)) > 0) slices.push_back(slice);
  }
  std::ranges::stable_sort(slices, std::greater(),
                           [&](const Slice& slice) { return jobs[slice.index]; });
  return slices;
}

}  // namespace berth
