#pragma once

// Microsoft's traces, the cluster sizes at which they queue, and the waits in a replay of one.

#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "berth/sim/simulation.hpp"
#include "support/data.hpp"

namespace berth {

/// Fewer jobs than this say little of how a team fares.
inline constexpr std::size_t kJobsOfATeam = 1000;

using Figures = std::map<std::string, double>;

class Waits final : public Observer {
 public:
  explicit Waits(const Workload& workload)
      : workload_(workload), waits_(workload.jobs.size(), -1) {}

  void on_start(Time time, const TraceJob& job, const Placement& /*placement*/,
                const Cluster& /*cluster*/) override {
    double& wait = waits_[&job - workload_.jobs.data()];
    if (wait < 0) wait = in_seconds(time - job.submit);
  }
  void on_stop(Time /*time*/, const TraceJob& /*job*/, StopReason /*reason*/) override {}
  void on_drop(Time /*time*/, const TraceJob& /*job*/, std::string_view /*reason*/) override {}

  /// Sums, since only their ratios are shown.
  Figures figures() const {
    Figures sums;
    std::map<QueueId, std::pair<double, std::size_t>> teams;
    for (std::size_t i = 0; i < waits_.size(); ++i) {
      const TraceJob& job = workload_.jobs[i];
      const double gpus = in_gpus(gpu_volume(workload_.demands[job.demand], {}));
      sums["mean"] += waits_[i];
      sums["weighted"] += gpus * waits_[i];
      if (gpus >= 8) sums["large"] += waits_[i];
      if (gpus > 8) sums["gangs"] += waits_[i];
      sums["worst"] = std::max(sums["worst"], waits_[i]);
      teams[job.queue].first += waits_[i];
      ++teams[job.queue].second;
    }
    for (const auto& [queue, team] : teams) {
      if (team.second >= kJobsOfATeam) sums["team " + workload_.queues[queue].name] = team.first;
    }
    return sums;
  }

 private:
  const Workload& workload_;
  std::vector<double> waits_;
};

inline std::vector<int> span_of(int least, int most, int step) {
  std::vector<int> sizes;
  for (int nodes = least; nodes <= most; nodes += step) sizes.push_back(nodes);
  return sizes;
}

struct Trace {
  std::string_view name;
  std::string_view file;
  /// In nodes of 8 GPUs.
  std::vector<int> sizes;
};

inline std::vector<Trace> traces() {
  return {
      {"Philly", "philly/philly.csv", span_of(75, 86, 1)},
      {"ITP 01", "microsoft-itp/cluster01.csv", span_of(8, 13, 1)},
      {"ITP 02", "microsoft-itp/cluster02.csv", span_of(14, 23, 1)},
      {"ITP 04", "microsoft-itp/cluster04.csv", span_of(70, 85, 3)},
      {"ITP 05", "microsoft-itp/cluster05.csv", span_of(2, 5, 1)},
      {"ITP 07", "microsoft-itp/cluster07.csv", span_of(36, 46, 2)},
      {"ITP 08", "microsoft-itp/cluster08.csv", span_of(11, 16, 1)},
      {"ITP 10", "microsoft-itp/cluster10.csv", span_of(2, 4, 1)},
  };
}

/// Says so if the file is missing.
inline std::optional<std::string> trace_path(std::string_view file) {
  if (const auto path = shared_data(file)) return *path;
  fmt::print(stderr, "{} is missing; set BERTH_DATA to the folder of published traces\n", file);
  return std::nullopt;
}

}  // namespace berth
