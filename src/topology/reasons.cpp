// A choice of GPUs, in words.

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

using Lines = std::vector<std::string>;

/// The kind of the ring's slowest hop, as " over NVLink".
std::string_view way_of(const LinkGraph& graph, const Ring& ring) {
  Path worst = Path::kNvLink;
  for (auto from = ring.gpus.back(); const auto to : ring.gpus) {
    worst = std::min(worst, graph.link(std::exchange(from, to), to).path);
  }
  switch (worst) {
    case Path::kUnstated:
      return "";
    case Path::kSys:
      return " across sockets";
    case Path::kXgmi:
      return " over XGMI";
    case Path::kNvLink:
      return " over NVLink";
    default:
      return " over PCIe";
  }
}

std::string describe(const LinkGraph& graph, const Ring& ring) {
  return fmt::format("{:g} GB/s{}", ring.bandwidth, way_of(graph, ring));
}

void describe_ring(Chooser& chooser, GpuSpan free, const Choice& choice, Lines& lines) {
  const int count = static_cast<int>(choice.ring.gpus.size());
  const double shortfall = chooser.shortfall(free, count);
  std::string rank = "the best that this machine has";
  if (shortfall > 0) {
    rank = fmt::format("{:.0f}% of what the idle machine has", 100 * (1 - shortfall));
  } else if (choice.ring.bandwidth < choice.widest) {
    rank = fmt::format("about as good as the best, which has {:g}", choice.widest);
  } else if (!choice.exact) {
    rank = "the best found";
  }
  lines.push_back(fmt::format("a ring of {}, {}", describe(chooser.graph(), choice.ring), rank));
}

void describe_rest(Chooser& chooser, GpuSpan free, const Choice& choice, Lines& lines) {
  GpuList rest;
  std::ranges::copy_if(free, std::back_inserter(rest),
                       [&](auto gpu) { return std::ranges::count(choice.ring.gpus, gpu) == 0; });
  if (rest.size() < 2) return;
  // The largest usual job that still gets the machine's best, or else a pair.
  int count = static_cast<int>(std::bit_floor(std::min<std::size_t>(rest.size(), 8)));
  while (count > 2 && chooser.shortfall(rest, count) > 0) count /= 2;
  const Ring& ring = chooser.choose(rest, count).ring;
  lines.push_back(fmt::format("leaves GPUs {} a ring of {}", fmt::join(ring.gpus, ","),
                              describe(chooser.graph(), ring)));
}

void describe_closeness(const LinkGraph& graph, GpuSpan gpus, Lines& lines) {
  std::set<int> numa_nodes;
  std::map<std::ptrdiff_t, std::string_view> nics;
  for (const auto gpu : gpus) {
    if (gpu < graph.numa_nodes.size() && graph.numa_nodes[gpu]) {
      numa_nodes.insert(graph.numa_nodes[gpu].value_or(0));
    }
    const auto nic =
        std::ranges::max_element(graph.nics, {}, [&](const Nic& it) { return it.paths[gpu]; });
    if (nic != graph.nics.end() && nic->paths[gpu] != Path::kUnstated) {
      nics[nic - graph.nics.begin()] = nic->name;
    }
  }
  if (!numa_nodes.empty()) {
    lines.push_back(fmt::format("on NUMA node{} {}", numa_nodes.size() > 1 ? "s" : "",
                                fmt::join(numa_nodes, ", ")));
  }
  std::string names;
  for (const auto& [position, name] : nics) names.append(names.empty() ? "" : ", ").append(name);
  if (!nics.empty()) lines.push_back("nearest to " + names);
}

}  // namespace

Lines Chooser::reasons(GpuSpan free, int count, Objective objective) {
  const Choice choice = choose(free, count, objective);
  const bool has_choice = std::cmp_less(count, free.size());
  Lines lines;
  if (!has_choice) lines.emplace_back("no other GPU is free");
  if (objective == Objective::kSum) {
    lines.push_back(fmt::format("their links add up to {:g} GB/s, the most {}", choice.pair_sum,
                                choice.exact ? "of any free set" : "found"));
  } else {
    if (count > 1) describe_ring(*this, free, choice, lines);
    if (is_irregular()) {
      describe_rest(*this, free, choice, lines);
    } else if (has_choice) {
      lines.emplace_back("all links are alike, so there is no bandwidth to gain");
    }
    describe_closeness(graph(), choice.ring.gpus, lines);
  }
  if (!choice.exact) lines.emplace_back("there are too many sets to try, so this one is greedy");
  return lines;
}

}  // namespace berth
