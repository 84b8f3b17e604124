#include "berth/formats/short_form.hpp"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <fmt/format.h>

#include "berth/formats/nodes.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/tiers.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/input_error.hpp"
#include "berth/sim/generate.hpp"
#include "berth/sim/workload.hpp"

namespace berth {
namespace {

/// Nodes, and tiers in any order whose domains are runs of them.
struct Plan {
  std::vector<Node> nodes{};
  std::vector<Tier> tiers{};
  /// By tier.
  std::vector<std::size_t> domain_sizes{};
};

/// Negative for anything but a number.
std::int64_t to_count(std::string_view text) {
  int count = 0;
  return absl::SimpleAtoi(to_absl(text), &count) ? count : -1;
}

std::vector<Node> copies(std::int64_t count, const Node& node) {
  if (count < 1 || std::cmp_greater(count, kMaxNodes) || node.gpus < 0 ||
      node.gpus > kMaxGpusPerNode || count * node.gpus > kMaxGpusInCluster) {
    throw BadValue(fmt::format(
        "not a valid size; give nodes x GPUs, such as 128x8, with 1 to {} nodes, and up to {} GPUs "
        "each and {} in all",
        kMaxNodes, kMaxGpusPerNode, kMaxGpusInCluster));
  }
  std::vector<Node> nodes(count, node);
  for (std::int64_t i = 0; i < count; ++i) nodes[i].name = absl::StrCat(to_absl(kNodePrefix), i);
  return nodes;
}

Plan plan_of(std::int64_t count, const Machine& machine) {
  const Machine* tray = find_machine(machine.tray);
  const std::shared_ptr<const LinkGraph> links = (tray ? *tray : machine).links();
  const int nodes_each = machine.links()->gpus / links->gpus;
  Plan plan{copies(count * nodes_each, {.gpus = links->gpus,
                                        .gpu_model = std::string(machine.gpu_model),
                                        .gpu_memory = machine.gpu_memory,
                                        .links = links})};
  if (tray) {
    add_tier(plan.tiers, kNvLinkTier);
    plan.domain_sizes.push_back(nodes_each);
  }
  return plan;
}

std::optional<Plan> plan_of(std::string_view text) {
  if (text == "demo") return Plan{demo_cluster().nodes};
  if (is_one_of(text, "l40s")) return Plan{l40s_cluster().nodes};
  if (const Machine* machine = find_machine(text)) return plan_of(1, *machine);
  if (take(text, "torus:") || take(text, "cubes:")) {
    throw BadValue("tori are not supported yet; give nodes x GPUs, such as 128x8, or a file");
  }
  const bool is_negative = take(text, "-");
  const std::string_view digits = take_while(text, is_digit);
  take_while(text, is_space);
  if (digits.empty() || !(take(text, "x") || take(text, "X") || take(text, "\u00D7")) ||
      text.find_first_of("./") != std::string_view::npos) {
    return std::nullopt;
  }
  // Refused later, as no nodes are.
  const std::int64_t count = is_negative ? 0 : to_count(digits);
  take_while(text, is_space);
  if (text.empty() || !is_letter(text[0])) {
    return Plan{copies(count, {.gpus = static_cast<int>(to_count(text))})};
  }
  if (const Machine* machine = find_machine(text)) return plan_of(count, *machine);
  throw BadValue(
      fmt::format("{} is no built-in machine; {}", echo(text), suggest(text, machine_names())));
}

/// "leaf=16" or "leaf=16@100".
void plan_tier(Plan& plan, std::string_view text) {
  std::string_view rest = text;
  try {
    const std::optional<double> bandwidth = take_bandwidth(rest);
    const std::string name = absl::AsciiStrToLower(to_absl(trimmed(take_until(rest, '='))));
    const std::int64_t size = to_count(rest);
    if (size < 1) throw BadValue("has no size; give the nodes of each domain, as in leaf=16");
    add_tier(plan.tiers, name);
    plan.tiers.back().bandwidth = bandwidth;
    plan.domain_sizes.push_back(size);
  } catch (const BadValue& problem) {
    throw BadValue(fmt::format("{} {}", echo(text), problem.what()));
  }
}

Cluster to_cluster(Plan plan) {
  std::vector<std::size_t> order(plan.tiers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t tier) { return plan.domain_sizes[tier]; });
  std::size_t text = 0;
  for (const Tier& tier : plan.tiers) text += sizeof(Labels::value_type) + 2 * tier.name.size();
  if (text * plan.nodes.size() > kMaxTextMebibytes << 20) {
    throw BadValue(
        fmt::format("over {} MiB of labels; use fewer nodes or tiers", kMaxTextMebibytes));
  }

  Cluster cluster{std::move(plan.nodes)};
  std::size_t narrower = 1;
  for (const std::size_t index : order) {
    const Tier& tier = plan.tiers[index];
    const std::size_t size = plan.domain_sizes[index];
    if (size % narrower != 0) {
      throw BadValue(
          fmt::format("the domains do not nest: a {} has {} nodes and a {} {}; make one a multiple "
                      "of the other",
                      cluster.tiers.back().name, narrower, tier.name, size));
    }
    for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
      add_label(cluster.nodes[i], tier.name, absl::StrCat(tier.name, "-", i / size));
    }
    cluster.tiers.push_back(tier);
    narrower = size;
  }
  imply_nvlink_bandwidth(cluster);
  return cluster;
}

}  // namespace

std::optional<Cluster> short_form_cluster(std::string_view text) {
  std::string_view rest = trimmed(text);
  if (rest.find('\n') != std::string_view::npos) return std::nullopt;
  try {
    std::optional<Plan> plan = plan_of(trimmed(take_until(rest, ',')));
    if (!plan) return std::nullopt;
    while (!rest.empty()) plan_tier(*plan, trimmed(take_until(rest, ',')));
    return to_cluster(std::move(*plan));
  } catch (const BadValue& problem) {
    throw InputError(fmt::format("cluster {}: {}", echo(text), problem.what()));
  }
}

}  // namespace berth
