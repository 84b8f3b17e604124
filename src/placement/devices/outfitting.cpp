#include "berth/placement/devices/outfitting.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "berth/placement/devices/matching.hpp"
#include "berth/placement/rules/terms.hpp"
#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

/// The GPUs that the policy would give the best choices of the order, were there no ties.
GpuList favourite_gpus(const Ledger& ledger, NodeId node, const Ask& ask, Policy& policy) {
  const Cohort& cohort = ledger.index().cohort_of(node);
  const std::span<const Share> free = ledger.free_gpus(node);
  const Cluster& cluster = ledger.catalog().cluster();
  const Inventory& inventory = ledger.inventory();

  std::vector<Share> fitting(free.size());
  std::int64_t wanted = 0;
  bool takes_parts = false;
  for (const std::vector<DeviceChoice>& item : order_of(ask)->items) {
    int open = 0;
    for (const DeviceId id : cluster[node].devices) {
      const Device& device = cluster.devices[id];
      const Portion* const portion = item.front().portion_of(id);
      if (!device.gpu || !portion || !inventory.use(id).has_room_for(*portion, device)) continue;
      fitting[*device.gpu] = kWholeGpu;
      takes_parts |= portion->kind != Portion::Kind::kWhole;
      ++open;
    }
    wanted += std::min(open, item.front().count.value_or(open));
  }
  wanted = std::min(wanted, std::ranges::count(fitting, kWholeGpu));
  if (wanted == 1 && ask.gpus() == 1 && ask.share(cohort.state.pool) < kWholeGpu) {
    return {static_cast<std::uint16_t>(policy.pick_gpu(cohort, free, ask))};
  }
  // Where all links are alike, parts had better go in the tightest holes.
  if (wanted == 0 || (takes_parts && !ledger.kind(node).irregular)) return {};
  return policy.pick_whole_gpus(cohort, fitting, static_cast<int>(wanted));
}

}  // namespace

const DeviceOrder* order_of(const Ask& ask) {
  return ask.terms != nullptr && ask.terms->orders_devices() ? &*ask.terms->devices : nullptr;
}

Seat seat_with(const Cluster& cluster, NodeId node, GpuList gpus, Grants grants) {
  Seat seat{.node = node, .gpus = std::move(gpus)};
  if (grants.empty()) return seat;
  Outfit outfit{std::move(grants)};
  for (const Grant& grant : outfit.grants) {
    const Device& device = cluster.devices[grant.device];
    if (!device.gpu || grant.portion.kind == Portion::Kind::kNothing) continue;
    auto* entry =
        std::ranges::find(outfit.shares, *device.gpu, [](const auto& it) { return it.first; });
    if (entry == outfit.shares.end()) {
      entry = &outfit.shares.emplace_back(*device.gpu, Share{});
      seat.gpus.push_back(*device.gpu);
    }
    entry->second += grant.portion.share_of(device);
  }
  seat.outfit = std::make_shared<const Outfit>(std::move(outfit));
  return seat;
}

Seat outfit_worker(const Ledger& ledger, NodeId node, const Ask& ask, Policy* policy) {
  const Cluster& cluster = ledger.catalog().cluster();
  const GpuList favourites = policy ? favourite_gpus(ledger, node, ask, *policy) : GpuList{};
  std::vector<DeviceId> devices = cluster[node].devices;
  std::ranges::stable_sort(devices, {}, [&](DeviceId id) {
    const std::optional<std::uint16_t> gpu = cluster.devices[id].gpu;
    const auto* const place = gpu ? std::ranges::find(favourites, *gpu) : favourites.end();
    return std::tuple(place, gpu ? ledger.free_gpus(node)[*gpu] : Share{},
                      -ledger.inventory().users(id));
  });
  const DeviceOrder& order = *order_of(ask);
  std::optional<Grants> grants = match_devices(order, {cluster, devices, &ledger.inventory()});
  // In another order the search may run out of steps.
  if (!grants) grants = match_devices(order, {cluster, cluster[node].devices, &ledger.inventory()});
  if (!grants) throw std::logic_error("a worker was seated on a node that lacks its devices");

  Seat seat = seat_with(cluster, node, {}, *std::move(grants));
  if (Chooser* const chooser = ledger.chooser(node); chooser != nullptr && seat.gpus.size() > 1) {
    std::ranges::sort(seat.gpus);
    seat.gpus = chooser->choose(seat.gpus, static_cast<int>(seat.gpus.size())).ring.gpus;
  }
  return seat;
}

std::optional<Grants> grants_regardless(const Ledger& ledger, NodeId node,
                                        const DeviceOrder& order) {
  const Cluster& cluster = ledger.catalog().cluster();
  std::vector<DeviceId> devices = cluster[node].devices;
  // The fullest first, lest a share spoil the GPU that has just been emptied.
  std::ranges::stable_sort(devices, {}, [&](DeviceId id) {
    const std::optional<std::uint16_t> gpu = cluster.devices[id].gpu;
    return gpu ? ledger.free_gpus(node)[*gpu] : Share{};
  });
  if (auto grants = match_devices(order, {cluster, devices, &ledger.inventory()})) return grants;
  std::ranges::stable_sort(devices, {}, [&](DeviceId id) { return ledger.inventory().users(id); });
  return match_devices(order, {cluster, devices});
}

}  // namespace berth
