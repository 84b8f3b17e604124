#include "berth/placement/devices/bounds.hpp"

#include <algorithm>
#include <limits>

namespace berth {
namespace {

/// Of one choice, over the nodes that have enough candidates for it.
struct ChoiceBounds {
  int fewest = std::numeric_limits<int>::max();
  int most = 0;
  /// Of one device. Zero for any but a GPU.
  Share least_share = kWholeGpu;
  Share most_share{};
  bool takes_wholes = true;
  bool takes_any_gpu = true;

  void add(const DeviceChoice& choice, const Cluster& cluster, const Node& node) {
    const auto is_candidate = [&](DeviceId id) { return choice.portion_of(id) != nullptr; };
    const auto candidates = static_cast<int>(std::ranges::count_if(node.devices, is_candidate));
    const int count = choice.count.value_or(std::max(candidates, 1));
    if (candidates < count) return;
    fewest = std::min(fewest, count);
    most = std::max(most, count);
    takes_any_gpu &= candidates == node.gpus;
    for (const DeviceId id : node.devices | std::views::filter(is_candidate)) {
      const Device& device = cluster.devices[id];
      const Portion& portion = *choice.portion_of(id);
      const Share share = device.gpu ? portion.share_of(device) : Share{};
      least_share = std::min(least_share, share);
      most_share = std::max(most_share, share);
      takes_wholes &= device.gpu && portion.kind == Portion::Kind::kWhole;
    }
  }
};

}  // namespace

OrderBounds bounds_of(const DeviceOrder& order, const Cluster& cluster, const NodeSet& nodes) {
  OrderBounds bounds{.is_plain = order.ties.empty()};
  if (nodes.size() == 0) return bounds;
  for (const std::vector<DeviceChoice>& item : order.items) {
    int wholes = std::numeric_limits<int>::max();
    Share least = kWholeGpu;
    Share most;
    for (const DeviceChoice& choice : item) {
      ChoiceBounds its;
      nodes.for_each([&](NodeId node) { its.add(choice, cluster, cluster[node]); });
      if (its.most == 0) continue;
      wholes = std::min(wholes, its.takes_wholes ? its.fewest : 0);
      least = std::min(least, its.least_share);
      most = std::max(most, its.most * its.most_share);
      bounds.is_plain &= item.size() == 1 && choice.count && its.takes_wholes && its.takes_any_gpu;
    }
    bounds.gpus += wholes;
    bounds.share = std::max(bounds.share, least);
    bounds.most_gpu += most;
  }
  if (bounds.share > Share{}) bounds.gpus = std::max(bounds.gpus, 1);
  return bounds;
}

}  // namespace berth
