#include "berth/kube/serve/census.hpp"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "berth/kube/serve/devices/stock.hpp"
#include "berth/kube/serve/reasons.hpp"

namespace berth::kube {

namespace {

/// Those of which anything is taken by name.
absl::flat_hash_set<DeviceId> used_devices(const Stock& stock, const Tracker& tracker, Seen seen) {
  absl::flat_hash_set<DeviceId> used;
  for (const auto& [key, claim] : tracker.claims().all()) {
    const Allocation* const allocation =
        seen == Seen::kAsBound ? claim.seen_allocation() : claim.allocation();
    if (!allocation) continue;
    for (const DeviceResult& result : allocation->results) {
      if (const std::optional<Grant> grant = stock.grant_of(result)) used.insert(grant->device);
    }
  }
  return used;
}

/// Gives how many GPUs it has that have no names, and adds HAMi's to `used`.
std::int64_t count_gpus(const Tracked& tracked, NodeId node, const Stock& stock,
                        const Settings& settings, Seen seen, absl::flat_hash_set<DeviceId>& used) {
  const std::span<const HamiShare> shares =
      seen == Seen::kAsBound ? tracked.pod.hami_shares : tracked.hami_shares();
  for (const HamiShare& share : shares) {
    if (const std::optional<Grant> grant = stock.grant_of(share, node)) used.insert(grant->device);
  }
  return shares.empty() ? tracked.pod.request->of(settings.gpu_resource) : 0;
}

/// Anyone may have written the reason, and each would be a series for ever.
std::string reason_to_count(const Pod& pod) {
  return std::ranges::count(kReasons, pod.verdict->reason) > 0 ? pod.verdict->reason : "Other";
}

}  // namespace

live::Census take_census(const Mirror& mirror, const Tracker& tracker, const Settings& settings,
                         Seen seen) {
  live::Census census;
  const Stock stock(mirror, settings);
  absl::flat_hash_set<DeviceId> used = used_devices(stock, tracker, seen);
  IdVector<NodeId, std::int64_t> unnamed(stock.shelves().size());
  const auto count = [&](const Tracked* tracked) {
    if (!tracked->is_live()) return;
    const std::string& name = seen == Seen::kAsBound ? tracked->pod.node : tracked->node();
    if (const std::optional<NodeId> node = stock.find_node(name)) {
      unnamed[*node] += count_gpus(*tracked, *node, stock, settings, seen, used);
    } else if (name.empty() && tracked->is_ours && !tracked->is_leaving()) {
      ++census.waiting[reason_to_count(tracked->pod)];
    }
  };
  for (const auto& [serial, unit] : tracker.units()) std::ranges::for_each(unit.pods, count);
  const auto is_used_gpu = [&](DeviceId id) {
    return stock.devices()[id].gpu && used.contains(id);
  };
  for (const NodeId id : stock.shelves().ids()) {
    const Stock::Shelf& shelf = stock.shelves()[id];
    if (!shelf.is_in_pool) continue;
    const std::int64_t taken = unnamed[id] + std::ranges::count_if(shelf.devices, is_used_gpu);
    ++census.nodes;
    census.gpus += shelf.gpus;
    census.free_gpus += std::max<std::int64_t>(shelf.gpus - taken, 0);
    if (shelf.gpus > 0 && taken == 0) ++census.free_nodes;
  }
  return census;
}

}  // namespace berth::kube
