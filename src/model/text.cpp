#include "berth/model/text.hpp"

#include <array>
#include <set>
#include <vector>

#include <fmt/format.h>

namespace berth {
namespace {

std::string describe_gpus(const Request& request) {
  if (request.gpus == 0) return "no GPU";
  if (request.share == Share{}) return describe(request.gpu_memory) + " of GPU memory";
  std::string text = request.share == kWholeGpu ? counted(request.gpus, "GPU")
                                                : fmt::format("{} GPU", in_gpus(request.share));
  if (request.gpu_memory > Bytes{}) text += " with " + describe(request.gpu_memory);
  return text;
}

/// ", SUBJECT within one spine domain, preferably one node", or nothing.
std::string describe(const Closeness& closeness, std::string_view subject, const Cluster& cluster) {
  const auto one = [&](int level) {
    return fmt::format("one {}{}", cluster.name_of_level(level), level == 0 ? "" : " domain");
  };
  const auto& [require, prefer] = closeness;
  if (!require)
    return prefer ? fmt::format(", {} preferably within {}", subject, one(*prefer)) : "";
  return fmt::format(", {} within {}{}", subject, one(*require),
                     prefer ? ", preferably " + one(*prefer) : "");
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(Bytes bytes) {
  if (bytes >= kGibibyte) return fmt::format("{:.6g}Gi", bytes.real() / kGibibyte.real());
  return fmt::format("{:.6g}Mi", bytes.real() / kMebibyte.real());
}

std::string_view name_of(Path path) {
  constexpr std::array kNames{"N/A", "SYS", "NODE", "PHB", "PXB", "PIX", "XGMI", "NV"};
  return kNames.at(static_cast<std::size_t>(path));
}

std::string name_of(const Link& link) {
  return std::string(name_of(link.path)) + (is_fabric(link.path) ? std::to_string(link.lanes) : "");
}

std::string describe(const Request& request, const Cluster& cluster) {
  const auto& [cpu, memory, named] = request.resources;
  const auto& [models, selector, nodes, preferred] = request.constraint;
  std::vector<std::string> parts{describe_gpus(request)};
  if (!models.empty()) parts.front() += fmt::format(" ({})", fmt::join(models, " or "));
  if (cpu > Millicores{}) {
    parts.push_back(fmt::format("{} CPU{}", cpu.real() / kCore.real(), cpu > kCore ? "s" : ""));
  }
  if (memory > Bytes{}) parts.push_back(describe(memory) + " memory");
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (named[i] == Count{}) continue;
    parts.push_back(fmt::format("{} {}", named[i].count, cluster.resource_names[i]));
  }
  for (const auto& [key, value] : selector) parts.push_back(fmt::format("label {}={}", key, value));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe(const Demand& demand, const Cluster& cluster) {
  std::vector<std::string> parts;
  for (const auto& [workers, request, elastic, groups] : demand.roles) {
    const bool alone = demand.roles.size() == 1 && workers + elastic == 1;
    const std::string count = elastic > 0
                                  ? fmt::format("{} to {} workers", workers, workers + elastic)
                                  : counted(workers, "worker");
    parts.push_back((alone ? "" : count + " of ") + describe(request, cluster));
    if (groups.size == 1) continue;
    parts.back() +=
        fmt::format(" in groups of {}{}", groups.size, describe(groups.closeness, "each", cluster));
  }
  return fmt::format("{}{}", fmt::join(parts, " and "), describe(demand.closeness, "all", cluster));
}

std::string describe_links(const Cluster& cluster) {
  std::vector<std::string> parts;
  std::set<const LinkGraph*> kinds;
  for (const Node& node : cluster.nodes) kinds.insert(node.links.get());
  kinds.erase(nullptr);
  if (kinds.size() == 1) parts.push_back((*kinds.begin())->name + " links");
  if (kinds.size() > 1) parts.push_back(fmt::format("{} kinds of links", kinds.size()));
  for (const Tier& tier : cluster.tiers) {
    std::set<std::string_view> domains;
    for (const Node& node : cluster.nodes) domains.insert(node.label(tier.name));
    domains.erase("");
    parts.push_back(counted(std::ssize(domains), tier.name + " domain"));
    const double bandwidth = tier.bandwidth.value_or(0);
    if (bandwidth > 0) parts.back() += fmt::format(" at {} GB/s", bandwidth);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace berth
