// Waits on Microsoft's traces under berth, as ratios to those under bin-packing. Results are
// chaotic in a cluster's size, so each is a geometric mean over several.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "berth/formats/inputs.hpp"
#include "berth/model/named.hpp"
#include "berth/sim/simulation.hpp"
#include "support/data.hpp"

namespace berth {
namespace {

/// Fewer jobs than this say little of how a team fares.
constexpr std::size_t kJobsOfATeam = 1000;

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

Figures measure(const Inputs& inputs, RunOptions options) {
  Waits waits(inputs.jobs);
  options.observer = &waits;
  const Outcome outcome = simulate(inputs.cluster, inputs.jobs, options);
  Figures figures = waits.figures();
  figures["occupancy"] = outcome.allocated_percent_while_waiting.value_or(0);
  return figures;
}

void compare(std::string_view name, const std::string& path, const std::vector<int>& sizes,
             bool moves) {
  const auto runs = static_cast<double>(sizes.size());
  Figures logs;
  double occupancy = 0;
  for (const int nodes : sizes) {
    const Inputs inputs = read_inputs({fmt::format("{}x8", nodes), path});
    Figures theirs = measure(inputs, {find_policy("binpack"), find_named(orders(), "skip")});
    Figures ours = measure(inputs, {.defrag = {.enabled = moves}});
    // A second more on each side keeps a ratio of nothing to nothing at 1.
    for (const auto& [key, value] : ours) logs[key] += std::log((value + 1) / (theirs[key] + 1));
    occupancy += ours["occupancy"] / runs;
  }
  const auto ratio = [&](const std::string& key) { return std::exp(logs.at(key) / runs); };
  std::vector<double> teams;
  for (const auto& [key, value] : logs) {
    if (key.starts_with("team ")) teams.push_back(ratio(key));
  }
  fmt::print("| {}{} | {} to {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {} | {:.1f}% |\n", name,
             moves ? ", `--defrag`" : "", sizes.front(), sizes.back(), ratio("mean"),
             ratio("weighted"), ratio("large"), ratio("worst"),
             teams.size() > 1 ? fmt::format("{:.2f}", std::ranges::max(teams)) : "", occupancy);
}

std::vector<int> span_of(int least, int most, int step) {
  std::vector<int> sizes;
  for (int nodes = least; nodes <= most; nodes += step) sizes.push_back(nodes);
  return sizes;
}

int run() {
  struct Trace {
    const char* name;
    const char* file;
    std::vector<int> sizes;
  };
  const std::array<Trace, 8> traces{{
      {"Philly", "philly/philly.csv", span_of(75, 86, 1)},
      {"ITP 01", "microsoft-itp/cluster01.csv", span_of(8, 13, 1)},
      {"ITP 02", "microsoft-itp/cluster02.csv", span_of(14, 23, 1)},
      {"ITP 04", "microsoft-itp/cluster04.csv", span_of(70, 85, 3)},
      {"ITP 05", "microsoft-itp/cluster05.csv", span_of(2, 5, 1)},
      {"ITP 07", "microsoft-itp/cluster07.csv", span_of(36, 46, 2)},
      {"ITP 08", "microsoft-itp/cluster08.csv", span_of(11, 16, 1)},
      {"ITP 10", "microsoft-itp/cluster10.csv", span_of(2, 4, 1)},
  }};
  fmt::print(
      "| Trace | Nodes | Mean | GPU-weighted | 8 GPUs or more | Worst | Worst team | Occupancy |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& [name, file, sizes] : traces) {
    const auto path = shared_data(file);
    if (!path) {
      fmt::print(stderr, "{} is missing; set BERTH_DATA to the folder of published traces\n", file);
      return 1;
    }
    compare(name, *path, sizes, false);
    if (name == traces.front().name) compare(name, *path, sizes, true);
  }
  return 0;
}

}  // namespace
}  // namespace berth

int main() { return berth::run(); }
