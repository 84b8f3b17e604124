// Waits on Microsoft's traces under berth, as ratios to those under bin-packing. Results are
// chaotic in a cluster's size, so each is a geometric mean over several.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "berth/formats/inputs.hpp"
#include "berth/model/named.hpp"
#include "replay.hpp"

namespace berth {
namespace {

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

int run() {
  fmt::print(
      "| Trace | Nodes | Mean | GPU-weighted | 8 GPUs or more | Worst | Worst team | Occupancy |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& [name, file, sizes] : traces()) {
    const auto path = trace_path(file);
    if (!path) return 1;
    compare(name, *path, sizes, false);
    if (name == traces().front().name) compare(name, *path, sizes, true);
  }
  return 0;
}

}  // namespace
}  // namespace berth

int main() { return berth::run(); }
