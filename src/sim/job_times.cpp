#include "berth/sim/job_times.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace berth {
namespace {

std::size_t size_class(Share volume) {
  const auto* above = std::ranges::upper_bound(kSizeClasses, volume, {}, &SizeClass::least);
  return static_cast<std::size_t>(above - kSizeClasses.begin() - 1);
}

/// By nearest rank.
double quantile(std::vector<Time>& times, double fraction) {
  const auto rank =
      static_cast<std::ptrdiff_t>(std::ceil(fraction * static_cast<double>(times.size())));
  const auto nth = times.begin() + (rank - 1);
  std::ranges::nth_element(times, nth);
  return in_seconds(*nth);
}

/// The mean, the median, the 95th percentile and the longest.
std::tuple<double, double, double, double> spread_of(std::vector<Time>& times) {
  double total = 0;
  for (const Time time : times) total += in_seconds(time);
  return {total / static_cast<double>(times.size()), quantile(times, 0.5), quantile(times, 0.95),
          in_seconds(std::ranges::max(times))};
}

WaitCurve curve_of(std::vector<Time>& waits) {
  std::ranges::sort(waits);
  WaitCurve curve;
  for (auto longer = waits.begin(); longer != waits.end();) {
    const double seconds = std::exp2(static_cast<double>(curve.size()) / 4);
    longer = std::ranges::upper_bound(waits, seconds, {}, in_seconds);
    curve.push_back({seconds, 100 * static_cast<double>(waits.end() - longer) /
                                  static_cast<double>(waits.size())});
  }
  return curve;
}

}  // namespace

void JobTimes::WeightedMean::add(double value, double its_weight) {
  sum += its_weight * value;
  weight += its_weight;
}

std::optional<double> JobTimes::WeightedMean::get() const {
  return weight > 0 ? std::optional(sum / weight) : std::nullopt;
}

void JobTimes::Samples::summarise(Group& group) {
  group.started = static_cast<double>(waits.size());
  if (waits.empty()) return;
  std::tie(group.wait_mean, group.wait_median, group.wait_p95, group.wait_max) = spread_of(waits);
  if (completions.empty()) return;
  std::tie(group.completion_mean, group.completion_median, group.completion_p95,
           group.completion_max) = spread_of(completions);
}

void JobTimes::started(const TraceJob& job, Share volume, Time now) {
  const Time wait = now - job.submit;
  by_size_[size_class(volume)].waits.push_back(wait);
  by_queue_[job.queue].waits.push_back(wait);
  gpu_weighted_wait_.add(in_seconds(wait), in_gpus(volume));
  if (volume > kWholeGpu) multi_gpu_wait_.add(in_seconds(wait), 1);
}

void JobTimes::finished(const TraceJob& job, Share volume, Time now) {
  by_size_[size_class(volume)].completions.push_back(now - job.submit);
  by_queue_[job.queue].completions.push_back(now - job.submit);
}

void JobTimes::summarise(Outcome& outcome) {
  Samples all;
  for (Samples& size : by_size_) {
    size.summarise(outcome.by_size.emplace_back());
    if (outcome.timeline) outcome.wait_curves.push_back(curve_of(size.waits));
    all.waits.insert(all.waits.end(), size.waits.begin(), size.waits.end());
    all.completions.insert(all.completions.end(), size.completions.begin(), size.completions.end());
  }
  all.summarise(outcome);
  outcome.gpu_weighted_wait_mean = gpu_weighted_wait_.get();
  outcome.multi_gpu_wait_mean = multi_gpu_wait_.get();

  for (Samples& queue : by_queue_) queue.summarise(outcome.by_queue.emplace_back());
  const auto is_used = [](const Group& queue) { return queue.started > 0; };
  if (std::ranges::count_if(outcome.by_queue, is_used) > 1) {
    outcome.worst_queue_wait_mean =
        std::ranges::max(outcome.by_queue, {}, &Group::wait_mean).wait_mean;
  }
}

}  // namespace berth
