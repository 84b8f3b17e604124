#include "berth/sim/meter.hpp"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

constexpr double kSecondsPerHour = 3600;
constexpr std::int64_t kIdleSamples = 128;

/// A sample visits every queue, so many queues get fewer.
std::int64_t fairness_samples(const Queues& queues) {
  return std::clamp<std::int64_t>(1'000'000 / std::ssize(queues), 32, 4096);
}

Time arrival_span(const Workload& workload) {
  return workload.jobs.empty() ? Time{}
                               : workload.jobs.back().submit - workload.jobs.front().submit;
}

}  // namespace

Meter::Meter(const NodePlacer& placer, const Workload& workload, bool records_timeline)
    : placer_(placer),
      network_(placer.ledger().catalog().cluster().has_links_or_tiers() ? &placer.network()
                                                                        : nullptr),
      workload_(workload),
      capacity_(placer.ledger().catalog().cluster().gpu_capacity()),
      any_ends_(std::ranges::any_of(
          workload.jobs,
          [&](const TraceJob& job) { return job.duration || !workload.runs_its_course(job); })),
      first_(workload.jobs.empty() ? Time{} : workload.jobs.front().submit),
      now_(first_),
      idle_cadence_{kIdleSamples, arrival_span(workload)},
      fairness_cadence_{fairness_samples(workload.queues), arrival_span(workload)},
      volumes_(workload.demands.size()),
      times_(workload.queues.size()),
      fairness_(workload.queues) {
  if (records_timeline) recorder_.emplace(placer.ledger(), network_, workload, !any_ends_);
}

std::optional<double> Meter::Cadence::due(Time elapsed) {
  // A queue can outlast the arrivals by any length, so samples thin out as it does.
  if (covered > Time{} && elapsed - covered < std::max(arrival_span, elapsed) / samples) {
    return std::nullopt;
  }
  return in_seconds(elapsed - std::exchange(covered, elapsed));
}

void Meter::advance(Time now) {
  const Time elapsed = now - first_;
  if (recorder_)
    recorder_->advance(any_ends_ ? in_seconds(elapsed) : arrivals_ + 1, backlog_.jobs());
  const Time step = now - std::exchange(now_, now);
  if (step == Time{} || !any_ends_) return;
  integrate(in_seconds(step));
  if (const auto seconds = idle_cadence_.due(elapsed)) sample(*seconds, running_);
  // While nobody waits every queue has all that it wants, which says nothing of fairness.
  if (const auto seconds = fairness_cadence_.due(elapsed); seconds && backlog_.jobs() > 0) {
    fairness_.sample(*seconds);
  }
}

void Meter::integrate(double seconds) {
  running_.seconds += seconds;
  running_.allocated += seconds * allocated();
  if (backlog_.jobs() == 0) return;
  running_.seconds_waiting += seconds;
  running_.allocated_waiting += seconds * allocated();
  running_.stranded +=
      seconds * backlog_.stranded_gpus(capacity_ - placer_.ledger().allocated_gpu());
}

void Meter::arrived(const TraceJob& job, DemandId demand, Share volume) {
  volumes_[job.demand] = volume;
  backlog_.join(demand, volume);
  fairness_.waits_for(job.queue, volume);
  ++arrivals_;
  arrived_gpus_ += in_gpus(volume);
  keep();
}

void Meter::never_fits() {
  ++arrivals_;
  ++outcome_.never_fit;
  ++outcome_.dropped;
}

void Meter::started(const TraceJob& job, DemandId demand, bool is_first) {
  const Share volume = volumes_[job.demand];
  backlog_.leave(demand);
  fairness_.waits_for(job.queue, Share{} - volume);
  keep();
  if (!is_first) return;
  ++outcome_.started;
  if (!workload_.is_resident(job)) times_.started(job, volume, now_);
}

void Meter::dropped(const TraceJob& job, DemandId demand) {
  const Share volume = volumes_[job.demand];
  backlog_.drop(demand);
  fairness_.waits_for(job.queue, Share{} - volume);
  ++outcome_.dropped;
  if (volume > kWholeGpu) ++outcome_.multi_gpu_dropped;
  dropped_gpus_ += in_gpus(volume);
}

void Meter::holds(const TraceJob& job, Share change) { fairness_.holds(job.queue, change); }

void Meter::preempted(const TraceJob& job, DemandId demand, double lost_gpu_seconds) {
  backlog_.join(demand, volumes_[job.demand]);
  fairness_.waits_for(job.queue, volumes_[job.demand]);
  ++outcome_.preemptions;
  outcome_.gpu_hours_lost_to_preemption += lost_gpu_seconds / kSecondsPerHour;
}

void Meter::moved(const TraceJob& /*job*/, double lost_gpu_seconds) {
  ++outcome_.moves;
  outcome_.gpu_hours_lost_to_moves += lost_gpu_seconds / kSecondsPerHour;
}

void Meter::finishing(const TraceJob& job) {
  if (kept_.seconds == 0) kept_ = snapshot();
  any_finished_ = true;
  if (workload_.is_resident(job) || !workload_.runs_its_course(job)) return;
  times_.finished(job, volumes_[job.demand], now_);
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
  sums.sampled_seconds += seconds;
  // Until something leaves, whatever was dropped still would be.
  sums.idle.add(seconds, idle_causes(placer_, backlog_.unmet(any_finished_)));

  const Ledger& ledger = placer_.ledger();
  ledger.index().for_each([&](const Cohort& cohort) {
    const int gpus = ledger.catalog().kinds()[cohort.state.kind].gpus;
    if (gpus > 0 && cohort.state.whole == gpus) {
      sums.free_nodes += seconds * static_cast<double>(cohort.size());
    }
  });
  if (!network_) return;
  const DomainCounts free = free_domains(*network_, ledger);
  sums.free_domains.resize(free.size());
  for (std::size_t level = 0; level < free.size(); ++level) {
    sums.free_domains[level] += seconds * free[level];
  }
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
  for (const double free : sums.free_domains) {
    result.by_level.push_back({.free_domains = free / sums.sampled_seconds});
  }
  const double idle = percent(in_gpus(capacity_)) - result.allocated_percent;
  if (sums.idle.total() > 0) {
    result.idle.add(idle / sums.idle.total(), sums.idle);
  } else {
    result.idle.spare = idle;
  }
  if (arrived_gpus_ > 0) result.dropped_percent = 100 * dropped_gpus_ / arrived_gpus_;
  if (full_load_samples_ > 0) {
    result.allocated_percent_at_full_load = full_load_sum_ / full_load_samples_;
  }
  if (recorder_) result.timeline = std::move(*recorder_).finish();

  if (!queued) {
    // Room that came free after a job was dropped is held back from nobody.
    result.idle.spare += std::exchange(result.idle.held_back, 0);
    return result;
  }
  result.stranded_gpu_hours = sums.stranded / kSecondsPerHour;
  if (sums.seconds_waiting > 0) {
    result.allocated_percent_while_waiting = percent(sums.allocated_waiting / sums.seconds_waiting);
  }
  times_.summarise(result);
  // With the residents, whose times are left out.
  result.started = outcome_.started;
  fairness_.summarise(result);
  return result;
}

}  // namespace berth
