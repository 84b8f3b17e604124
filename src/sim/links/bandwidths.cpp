#include "berth/sim/links/bandwidths.hpp"

#include <numeric>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

/// For tiers that state none, in GB/s both ways: a GB200's NVLink, and a 400 Gb/s NIC for each GPU.
constexpr double kNvLinkBandwidth = 1800;
constexpr double kNicBandwidth = 100;
/// Of each switch above the first: an assumption, and a common design.
constexpr double kOversubscription = 2;
/// All the sets of a 16-GPU machine. Larger ones have too many to keep.
constexpr std::size_t kMostRings = std::size_t{1} << 16;

double slowest_link(const LinkGraph* graph) {
  double slowest = Speed{}.bandwidth;
  for (const Link& link : graph ? graph->links : std::span<const Link>()) {
    if (link.bandwidth > 0) slowest = std::min(slowest, link.bandwidth);
  }
  return slowest;
}

/// By level, for a node that has these links. No level is faster than one below it.
std::vector<double> ways_out(const Cluster& cluster, int nvlink_level, const LinkGraph* graph) {
  // A GPU is not assumed to reach another machine faster than the far side of its own.
  const double slowest = slowest_link(graph);
  std::vector<double> ways{Speed{}.bandwidth};
  for (int level = 1; level <= cluster.top_level(); ++level) {
    double way = ways.back() / kOversubscription;
    if (level <= nvlink_level + 1) {
      way = std::min(slowest, level <= nvlink_level ? kNvLinkBandwidth : kNicBandwidth);
    }
    const auto tiers = std::span(cluster.tiers).subspan(level - 1);
    for (const Tier& tier : tiers) way = std::max(way, tier.bandwidth.value_or(0));
    if (!tiers.empty()) way = tiers.front().bandwidth.value_or(way);
    ways.push_back(std::min(way, ways.back()));
  }
  return ways;
}

}  // namespace

struct Bandwidths::Wiring {
  const LinkGraph* graph = nullptr;
  bool has_nvlink_domain = false;
  std::vector<double> ways_out{};
  /// Stands in for the rings if there is no graph.
  Speed assumed{};
  std::unique_ptr<Chooser> chooser{};
  absl::flat_hash_map<int, Speed> best_rings{};
  absl::flat_hash_map<GpuList, Speed> rings{};

  Speed best_ring(int count) {
    if (count < 2) return {};
    if (!graph) return assumed;
    const auto [entry, is_new] = best_rings.try_emplace(count);
    if (is_new) {
      if (!chooser) chooser = std::make_unique<Chooser>(*graph);
      GpuList all(graph->gpus);
      std::iota(all.begin(), all.end(), 0);
      const Ring& best = chooser->choose(all, count).ring;
      entry->second = {best.bandwidth, best.on_fabric};
    }
    return entry->second;
  }

  Speed ring(GpuList& gpus) {
    if (gpus.size() < 2) return {};
    if (!graph) return assumed;
    std::ranges::sort(gpus);
    if (rings.size() == kMostRings) rings.clear();
    const auto [entry, is_new] = rings.try_emplace(gpus);
    if (is_new) {
      const Ring found = ring_through(*graph, gpus);
      entry->second = {found.bandwidth, found.on_fabric};
    }
    return entry->second;
  }
};

Bandwidths::Bandwidths(const Cluster& cluster, const Network& network) : network_(network) {
  for (int level = 1; level < cluster.top_level(); ++level) {
    if (cluster.name_of_level(level) == kNvLinkTier) nvlink_level_ = level;
  }
  absl::flat_hash_map<std::pair<const LinkGraph*, bool>, std::uint32_t> known;
  for (const Node& node : cluster.nodes) {
    const bool has_domain = nvlink_level_ > 0 && !node.label(kNvLinkTier).empty();
    const auto [entry, is_new] = known.try_emplace({node.links.get(), has_domain}, known.size());
    wiring_of_.add(entry->second);
    if (!is_new) continue;
    std::vector<double> ways = ways_out(cluster, nvlink_level_, node.links.get());
    const Speed assumed{ways[has_domain ? 1 : nvlink_level_ + 1], has_domain};
    wirings_.push_back({node.links.get(), has_domain, std::move(ways), assumed});
  }
}

Bandwidths::~Bandwidths() = default;

bool Bandwidths::is_known(std::uint32_t wiring) const {
  return wirings_[wiring].graph != nullptr || wirings_[wiring].has_nvlink_domain;
}

Speed Bandwidths::ring(NodeId node, GpuList gpus) { return wirings_[wiring_of_[node]].ring(gpus); }

Speed Bandwidths::leaving(std::uint32_t wiring, int level) const {
  return {wirings_[wiring].ways_out[level], level <= nvlink_level_};
}

Speed Bandwidths::at_best(NodeId node, int gpus, int level) {
  Speed speed = wirings_[wiring_of_[node]].best_ring(gpus);
  speed.limit_by(leaving(wiring_of_[node], level));
  return speed;
}

Speed Bandwidths::at_best(std::span<const Seat> seats) {
  absl::flat_hash_map<NodeId, int> gpus_on;
  DomainId whole = network_.domain_of(seats.front().node);
  for (const Seat& seat : seats) {
    gpus_on[seat.node] += static_cast<int>(seat.gpus.size());
    whole = network_.joining(whole, network_.domain_of(seat.node));
  }
  Speed speed;
  for (const auto& [node, gpus] : gpus_on)
    speed.limit_by(at_best(node, gpus, network_.level(whole)));
  return speed;
}

}  // namespace berth
