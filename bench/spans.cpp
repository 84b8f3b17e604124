// Gangs that span more leaves than their size needs, under berth and under bin-packing, and what
// keeping them close does to waits. Results are chaotic in a cluster's size, so each is over
// several.

#include <cmath>
#include <string>

#include <fmt/format.h>

#include "berth/formats/inputs.hpp"
#include "berth/model/named.hpp"
#include "replay.hpp"

namespace berth {
namespace {

constexpr int kLeafLevel = 1;

Figures measure(const std::string& cluster, const std::string& path, RunOptions options) {
  const Inputs inputs = read_inputs({cluster, path});
  Waits waits(inputs.jobs);
  options.observer = &waits;
  const Outcome outcome = simulate(inputs.cluster, inputs.jobs, options);
  Figures figures = waits.figures();
  if (!inputs.cluster.tiers.empty()) {
    figures["started"] = outcome.by_level[kLeafLevel].gangs;
    figures["too wide"] = outcome.by_level[kLeafLevel].too_wide;
  }
  return figures;
}

void compare(const Trace& trace, const std::string& path, int leaf, bool moves) {
  Figures counts;
  Figures logs;
  for (const int nodes : trace.sizes) {
    const std::string flat = fmt::format("{}x8", nodes);
    const std::string tiered = fmt::format("{},leaf={}", flat, leaf);
    const RunOptions berth{.defrag = {.enabled = moves}};
    Figures theirs = measure(tiered, path, {find_policy("binpack"), find_named(orders(), "skip")});
    Figures blind = measure(flat, path, berth);
    Figures ours = measure(tiered, path, berth);
    counts["started"] += ours["started"];
    counts["theirs"] += theirs["too wide"];
    counts["ours"] += ours["too wide"];
    for (const std::string key : {"mean", "gangs"}) {
      // A second more on each side keeps a ratio of nothing to nothing at 1.
      logs[key] += std::log((ours[key] + 1) / (theirs[key] + 1));
      logs["blind " + key] += std::log((ours[key] + 1) / (blind[key] + 1));
    }
  }
  const auto ratio = [&](const std::string& key) {
    return std::exp(logs[key] / static_cast<double>(trace.sizes.size()));
  };
  fmt::print(
      "| {}{} | {} to {} | {} | {:.1f}% | {:.1f}% | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {:.2f} |\n",
      trace.name, moves ? ", `--defrag`" : "", trace.sizes.front(), trace.sizes.back(), leaf,
      100 * counts["theirs"] / counts["started"], 100 * counts["ours"] / counts["started"],
      counts["ours"] / counts["theirs"], ratio("mean"), ratio("gangs"), ratio("blind mean"),
      ratio("blind gangs"));
}

int run() {
  fmt::print(
      "| Trace | Nodes | Leaf | Too wide: `binpack` | `berth` | Ratio | Wait over `binpack`'s | "
      "Gangs only | Over `berth`'s without tiers | Gangs only |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const Trace& trace : traces()) {
    const auto path = trace_path(trace.file);
    if (!path) return 1;
    if (trace.name == "Philly") {
      compare(trace, *path, 16, false);
      compare(trace, *path, 16, true);
    }
    if (trace.sizes.front() > 8) compare(trace, *path, 8, false);
  }
  return 0;
}

}  // namespace
}  // namespace berth

int main() { return berth::run(); }
