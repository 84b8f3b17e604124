// A choice of GPUs, in words.

#include <algorithm>
#include <bit>
#include <iterator>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

using Lines = std::vector<std::string>;

/// With this, a reason fits in a line of 100 columns.
constexpr std::size_t kListWidth = 48;

/// To six figures, but with no exponent for a large one.
std::string figure(double value) {
  return value < 100'000 ? fmt::format("{:g}", value) : fmt::format("{:.0f}", value);
}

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
  return fmt::format("{} GB/s{}", figure(ring.bandwidth), way_of(graph, ring));
}

void describe_ring(Chooser& chooser, GpuSpan free, const Choice& choice, Lines& lines) {
  const int count = static_cast<int>(choice.ring.gpus.size());
  const double shortfall = chooser.shortfall(free, count);
  std::string rank = fmt::format("the best that this machine has for {} GPUs", count);
  if (shortfall > 0) {
    rank = fmt::format("{:.0f}% of what the idle machine has", 100 * (1 - shortfall));
  } else if (choice.ring.bandwidth < choice.widest) {
    rank = fmt::format("about as good as the best, which has {}", figure(choice.widest));
  } else if (!choice.exact) {
    rank = "the best found";
  }
  lines.push_back(fmt::format("a ring of {}, {}", describe(chooser.graph(), choice.ring), rank));
}

/// Pairs on the fabric that share no GPU, one after another.
GpuList fabric_pairs(const LinkGraph& graph, GpuSpan gpus) {
  GpuList pairs;
  std::vector<bool> paired(graph.gpus);
  for (auto first = gpus.begin(); first != gpus.end(); ++first) {
    if (paired[*first]) continue;
    const auto second = std::find_if(first + 1, gpus.end(), [&](auto gpu) {
      return !paired[gpu] && is_fabric(graph.link(*first, gpu).path);
    });
    if (second == gpus.end()) continue;
    paired[*second] = true;
    pairs.insert(pairs.end(), {*first, *second});
  }
  return pairs;
}

void describe_rest(Chooser& chooser, GpuSpan free, const Choice& choice, Lines& lines) {
  GpuList rest;
  std::ranges::copy_if(free, std::back_inserter(rest),
                       [&](auto gpu) { return std::ranges::count(choice.ring.gpus, gpu) == 0; });
  if (rest.size() < 2) return;
  const LinkGraph& graph = chooser.graph();
  const GpuList pairs = fabric_pairs(graph, rest);
  // The largest usual job that still gets the machine's best, on the fabric if any is left; or
  // else a pair.
  const auto is_well_served = [&](int count) {
    return chooser.shortfall(rest, count) == 0 &&
           (pairs.empty() || chooser.choose(rest, count).ring.on_fabric);
  };
  int count = static_cast<int>(std::bit_floor(std::min<std::size_t>(rest.size(), 8)));
  while (count > 2 && !is_well_served(count)) count /= 2;
  if (count == 2 && pairs.size() > 2) {
    const bool is_xgmi = graph.link(pairs[0], pairs[1]).path == Path::kXgmi;
    lines.push_back(fmt::format("leaves {} {} pairs whole, on {}", pairs.size() / 2,
                                is_xgmi ? "XGMI" : "NVLink", name_gpus(pairs, kListWidth)));
    return;
  }
  const Ring& ring = chooser.choose(rest, count).ring;
  lines.push_back(
      fmt::format("leaves {} a ring of {}", name_gpus(ring.gpus), describe(graph, ring)));
}

void describe_numa_nodes(const LinkGraph& graph, GpuSpan gpus, Lines& lines) {
  std::set<int> nodes;
  for (const auto gpu : gpus) {
    if (gpu < graph.numa_nodes.size() && graph.numa_nodes[gpu]) {
      nodes.insert(graph.numa_nodes[gpu].value_or(0));
    }
  }
  if (!nodes.empty()) {
    lines.push_back(
        fmt::format("on NUMA node{} {}", nodes.size() > 1 ? "s" : "", fmt::join(nodes, ", ")));
  }
  GpuList unknown;
  for (std::size_t gpu = 0; gpu < graph.numa_nodes.size(); ++gpu) {
    if (!graph.numa_nodes[gpu]) unknown.push_back(gpu);
  }
  if (unknown.empty()) return;
  // Worth saying only where the machine evidently has such nodes, so that they could have mattered.
  const auto is_far = [](const Nic& nic) { return std::ranges::count(nic.paths, Path::kSys) > 0; };
  if (unknown.size() < graph.numa_nodes.size() || std::ranges::any_of(graph.nics, is_far)) {
    lines.push_back("no NUMA node is known for " + name_gpus(unknown, kListWidth));
  }
}

/// Sorts "NIC6" before "NIC10": each run of digits follows its length.
std::string natural_key(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    if (digits > 0) key += fmt::format("{:04}", digits);
    const std::size_t taken = std::max<std::size_t>(digits, 1);
    key += name.substr(0, taken);
    name.remove_prefix(taken);
  }
  return key;
}

void describe_nics(const LinkGraph& graph, GpuSpan gpus, Lines& lines) {
  if (graph.nics.empty()) return;
  std::vector<bool> named(graph.nics.size());
  std::vector<std::string_view> names;
  GpuList far;
  for (const auto gpu : gpus) {
    // Of the nearest, one that no other GPU has yet.
    const Nic& nic = *std::ranges::max_element(graph.nics, {}, [&](const Nic& it) {
      return std::pair(it.paths[gpu], !named[&it - graph.nics.data()]);
    });
    if (nic.paths[gpu] == Path::kSys) far.push_back(gpu);
    if (nic.paths[gpu] <= Path::kSys || named[&nic - graph.nics.data()]) continue;
    named[&nic - graph.nics.data()] = true;
    names.emplace_back(nic.name);
  }
  std::ranges::sort(names, {}, natural_key);
  std::ranges::sort(far);
  if (!names.empty()) lines.push_back(fmt::format("nearest to {}", fmt::join(names, ", ")));
  if (!far.empty())
    lines.push_back("every NIC is across sockets from " + name_gpus(far, kListWidth));
}

}  // namespace

Lines Chooser::reasons(GpuSpan free, int count, Objective objective) {
  const Choice choice = choose(free, count, objective);
  const bool has_choice = std::cmp_less(count, free.size());
  Lines lines;
  if (!has_choice) lines.emplace_back("no other GPU is free");
  if (objective == Objective::kSum) {
    lines.push_back(fmt::format("their links add up to {} GB/s, the most {}",
                                figure(choice.pair_sum),
                                choice.exact ? "of any free set" : "found"));
  } else {
    if (count > 1) describe_ring(*this, free, choice, lines);
    if (is_irregular()) {
      describe_rest(*this, free, choice, lines);
    } else if (has_choice) {
      lines.emplace_back("all links are alike, so there is no bandwidth to gain");
    }
    describe_numa_nodes(graph(), choice.ring.gpus, lines);
    describe_nics(graph(), choice.ring.gpus, lines);
  }
  if (!choice.exact) lines.emplace_back("there are too many sets to try, so this one is greedy");
  return lines;
}

}  // namespace berth
