#include "berth/sim/reshape.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "berth/sim/simulation.hpp"

namespace berth {
namespace {

/// The same workers, none of them elastic.
std::uint32_t rigid_form(Workload& workload, std::uint32_t demand) {
  Demand rigid = workload.demands[demand];
  for (Role& role : rigid.roles) role.workers += std::exchange(role.elastic, 0);
  if (rigid == workload.demands[demand]) return demand;
  const auto place = std::ranges::find(workload.demands, rigid) - workload.demands.begin();
  if (place == std::ssize(workload.demands)) workload.demands.push_back(std::move(rigid));
  return static_cast<std::uint32_t>(place);
}

}  // namespace

bool has_dates(const Workload& workload) {
  // No trace that counts from 0 is this long.
  constexpr Time kEarliestDate = std::chrono::years(10);
  return !workload.jobs.empty() && workload.jobs.back().submit >= kEarliestDate;
}

std::vector<Share> full_volumes(const Cluster& cluster, std::vector<Demand> demands) {
  for (Demand& demand : demands) {
    for (Role& role : demand.roles) role.workers += std::exchange(role.elastic, 0);
  }
  return gpu_volumes(cluster, {std::move(demands)});
}

void presume_durations(Workload& workload) {
  const auto is_unknown = [&](const TraceJob& job) {
    return !workload.runs_its_course(job) && !job.duration && !job.service;
  };
  if (std::ranges::none_of(workload.jobs, is_unknown)) return;
  const auto size_of = [&](const TraceJob& job) {
    return gpu_volume(workload.demands[job.demand], Bytes{});
  };
  constexpr Share kAnySize{-1};
  std::map<Share, std::vector<Time>> known;
  for (const TraceJob& job : workload.jobs) {
    const std::optional<Time> duration = job.duration;
    if (!duration || !workload.runs_its_course(job)) continue;
    for (const Share size : {size_of(job), kAnySize}) known[size].push_back(*duration);
  }
  if (known.empty()) return;
  for (auto& [size, durations] : known) std::ranges::sort(durations);
  for (TraceJob& job : workload.jobs) {
    if (!is_unknown(job)) continue;
    const std::vector<Time>& like =
        known.at(known.contains(size_of(job)) ? size_of(job) : kAnySize);
    job.duration = like[(like.size() - 1) / 2];
  }
}

void begin_at(Workload& workload, Time moment) {
  Past& past = workload.past;
  past.begins = moment;
  std::erase_if(workload.jobs, [&](const TraceJob& job) {
    const Fate* const fate = workload.fate_of(job);
    if (job.submit >= moment) return false;
    if (!fate) return true;
    return (fate->started ? fate->ended : fate->until).value_or(moment) < moment;
  });
  for (TraceJob& job : workload.jobs) {
    if (job.submit >= moment) break;
    Fate& fate = past.fates[job.fate - 1];
    const Time counted_from = fate.is_resident ? job.submit : fate.started.value_or(moment);
    job.submit = moment;
    if (counted_from >= moment) continue;
    fate.is_resident = true;
    job.demand = rigid_form(workload, job.demand);
    if (job.duration) job.duration = std::max(*job.duration - (moment - counted_from), Time{});
  }
  std::ranges::stable_partition(workload.jobs,
                                [&](const TraceJob& job) { return workload.is_resident(job); });
}

void cut_window(Workload& workload, Time from, Time until) {
  if (workload.past.begins && from > workload.past.begins) begin_at(workload, from);
  std::erase_if(workload.jobs,
                [&](const TraceJob& job) { return job.submit < from || job.submit >= until; });
}

void scale_load(Workload& workload, double factor) {
  if (workload.jobs.empty()) return;
  const Time first = workload.jobs.front().submit;
  const auto scaled = [&](Time moment) {
    if (moment <= first || moment == Time::max()) return moment;
    return first + std::chrono::round<Time>((moment - first) / factor);
  };
  for (TraceJob& job : workload.jobs) {
    const Time shift = scaled(job.submit) - job.submit;
    job.submit += shift;
    if (job.fate == 0) continue;
    Fate& fate = workload.past.fates[job.fate - 1];
    fate.submitted += shift;
    if (fate.until) *fate.until += shift;
  }
  for (Closure& closure : workload.past.closures) {
    closure.from = scaled(closure.from);
    closure.until = scaled(closure.until);
  }
  workload.past.is_comparable = false;
}

std::optional<double> offered_load(const Cluster& cluster, const Workload& workload) {
  if (workload.jobs.empty()) return std::nullopt;
  const Time last = workload.jobs.back().submit;
  const double capacity =
      in_gpus(cluster.gpu_capacity()) * in_seconds(last - workload.jobs.front().submit);
  if (capacity == 0) return std::nullopt;
  const std::vector<Share> volumes = full_volumes(cluster, workload.demands);
  double asked = 0;
  for (const TraceJob& job : workload.jobs) {
    asked += in_gpus(volumes[job.demand]) * in_seconds(job.duration.value_or(last - job.submit));
  }
  return asked / capacity;
}

}  // namespace berth
