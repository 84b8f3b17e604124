#include "berth/sim/meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace berth {
namespace {

/// Samples of why GPUs are idle, over the span of the arrivals.
constexpr int kSamples = 128;

double mean(const std::vector<Time>& times) {
  double total = 0;
  for (const Time time : times) total += in_seconds(time);
  return total / static_cast<double>(times.size());
}

/// By nearest rank.
double quantile(std::vector<Time>& times, double fraction) {
  const auto rank =
      static_cast<std::ptrdiff_t>(std::ceil(fraction * static_cast<double>(times.size())));
  const auto nth = times.begin() + (rank - 1);
  std::ranges::nth_element(times, nth);
  return in_seconds(*nth);
}

}  // namespace

Meter::Meter(const NodePlacer& placer, const Workload& workload, bool /*records_timeline*/)
    : placer_(placer),
      capacity_(in_gpus(placer.ledger().catalog().cluster().gpu_capacity())),
      any_ends_(std::ranges::any_of(workload.jobs,
                                    [](const TraceJob& job) { return job.duration.has_value(); })),
      first_(workload.jobs.empty() ? Time{} : workload.jobs.front().submit),
      arrival_span_(workload.jobs.empty() ? Time{} : workload.jobs.back().submit - first_),
      now_(first_),
      sampled_until_(first_) {}

void Meter::advance(Time now) {
  clock_ = now;
  if (now == now_ || !any_ends_) return;
  running_.seconds += in_seconds(now - now_);
  running_.allocated += in_seconds(now - now_) * allocated();
  now_ = now;
  // A queue can outlast the arrivals by any length, so samples thin out as it does.
  if (sampled_until_ == first_ ||
      now - sampled_until_ >= std::max(arrival_span_, now - first_) / kSamples) {
    sample(in_seconds(now - sampled_until_), running_);
    sampled_until_ = now;
  }
}

void Meter::arrived(const TraceJob& /*job*/, DemandId demand, Share volume) {
  Tally& tally = tallies_.reach(demand);
  tally.volume = volume;
  ++tally.waiting;
  if (!std::exchange(tally.is_listed, true)) wanting_.push_back(demand);
  arrived_gpus_ += in_gpus(volume);
  keep();
}

void Meter::never_fits() {
  ++outcome_.never_fit;
  ++outcome_.dropped;
}

void Meter::started(const TraceJob& job, DemandId demand, bool is_first) {
  --tallies_[demand].waiting;
  if (!is_first) return;
  const Time wait = clock_ - job.submit;
  ++outcome_.started;
  waits_.push_back(wait);
  if (tallies_[demand].volume > kWholeGpu) multi_gpu_waits_.push_back(wait);
  keep();
}

void Meter::dropped(const TraceJob& /*job*/, DemandId demand) {
  Tally& tally = tallies_[demand];
  --tally.waiting;
  ++tally.dropped_lately;
  ++outcome_.dropped;
  if (tally.volume > kWholeGpu) ++outcome_.multi_gpu_dropped;
  dropped_gpus_ += in_gpus(tally.volume);
}

void Meter::holds(const TraceJob& /*job*/, Share /*change*/) {}

void Meter::preempted(const TraceJob& /*job*/, DemandId demand, double /*lost_gpu_seconds*/) {
  Tally& tally = tallies_[demand];
  ++tally.waiting;
  if (!std::exchange(tally.is_listed, true)) wanting_.push_back(demand);
}

void Meter::moved(const TraceJob& /*job*/, double /*lost_gpu_seconds*/) {}

void Meter::finishing(const TraceJob& /*job*/) {
  if (kept_.seconds == 0) kept_ = snapshot();
  any_finished_ = true;
}

void Meter::keep() {
  if (running_.seconds > 0) kept_ = running_;
}

void Meter::settled() {
  // As FGD's authors measure it: over the arrivals that bring the load to 100%, to the nearest 1.
  const double load = percent(arrived_gpus_);
  if (load >= 99.5 && (load <= 100.5 || full_load_samples_ == 0)) {
    full_load_sum_ += percent(allocated());
    ++full_load_samples_;
  }
}

void Meter::sample(double seconds, Integrals& sums) {
  std::vector<Unmet> unmet;
  std::erase_if(wanting_, [&](DemandId demand) {
    Tally& tally = tallies_[demand];
    const std::int64_t jobs = tally.waiting + tally.dropped_lately;
    if (jobs > 0) unmet.push_back({demand, static_cast<double>(jobs) * in_gpus(tally.volume)});
    // Until something leaves, whatever was dropped still would be.
    if (any_finished_) tally.dropped_lately = 0;
    tally.is_listed = jobs > 0;
    return jobs == 0;
  });
  sums.sampled_seconds += seconds;
  sums.idle.add(seconds, idle_causes(placer_, unmet));

  const Ledger& ledger = placer_.ledger();
  ledger.index().for_each([&](const Cohort& cohort) {
    const int gpus = ledger.catalog().kinds()[cohort.state.kind].gpus;
    if (gpus > 0 && cohort.state.whole == gpus) {
      sums.free_nodes += seconds * static_cast<double>(cohort.size());
    }
  });
}

Meter::Integrals Meter::snapshot() {
  Integrals now{.seconds = 1, .allocated = allocated()};
  sample(1, now);
  return now;
}

Outcome Meter::outcome(bool queued) {
  const Integrals sums = kept_.seconds > 0 ? kept_ : snapshot();
  Outcome result = outcome_;
  result.allocated_percent = percent(sums.allocated / sums.seconds);
  result.free_nodes = sums.free_nodes / sums.sampled_seconds;
  const double idle = percent(capacity_) - result.allocated_percent;
  if (sums.idle.total() > 0) {
    result.idle.add(idle / sums.idle.total(), sums.idle);
  } else {
    result.idle.spare = idle;
  }
  if (arrived_gpus_ > 0) result.dropped_percent = 100 * dropped_gpus_ / arrived_gpus_;
  if (full_load_samples_ > 0) {
    result.allocated_percent_at_full_load = full_load_sum_ / full_load_samples_;
  }
  if (queued && !waits_.empty()) {
    result.wait_mean = mean(waits_);
    if (!multi_gpu_waits_.empty()) result.multi_gpu_wait_mean = mean(multi_gpu_waits_);
    result.wait_median = quantile(waits_, 0.5);
    result.wait_p95 = quantile(waits_, 0.95);
    result.wait_max = quantile(waits_, 1);
  }
  return result;
}

}  // namespace berth
