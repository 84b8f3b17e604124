#include "berth/kube/serve/devices/handover.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <fmt/format.h>

namespace berth::kube {
namespace {

/// Deals the devices of one seat out to the items of its pod's order, in turn.
class Dealer {
 public:
  struct Hand {
    std::size_t choice = 0;
    std::vector<DeviceId> devices{};
  };

  Dealer(const Seat& seat, const Inventory& inventory) : seat_(seat), inventory_(inventory) {}

  /// The engine saw no order if any whole GPUs would do, and `count` says how many are the item's.
  Hand next(std::int64_t count) {
    if (!seat_.outfit) return {0, whole_gpus(count)};
    Hand hand;
    for (const Grant& grant : seat_.outfit->grants) {
      if (grant.item != item_) continue;
      hand.choice = grant.choice;
      hand.devices.push_back(grant.device);
    }
    ++item_;
    return hand;
  }

  std::vector<DeviceId> whole_gpus(std::int64_t count) {
    std::vector<DeviceId> devices;
    for (; count > 0 && dealt_ < seat_.gpus.size(); --count) {
      const std::uint16_t gpu = seat_.gpus[dealt_++];
      if (const auto device = inventory_.device_of(seat_.node, gpu)) devices.push_back(*device);
    }
    return devices;
  }

 private:
  const Seat& seat_;
  const Inventory& inventory_;
  std::size_t item_ = 0;
  std::size_t dealt_ = 0;
};

/// As Kubernetes counts them: an init container's GPUs go back for those that follow it.
Handover deal_whole_gpus(const HamiRequest& request, const Stock& stock, Dealer& dealer) {
  Handover handover;
  std::int64_t kept = 0;
  for (const HamiContainer& container : request.containers) {
    const auto lacking = container.gpus + kept - std::ssize(handover.held);
    for (const DeviceId id : dealer.whole_gpus(lacking)) {
      handover.held.push_back(container.share_of(*stock.items()[id].hami));
    }
    const auto its = handover.held | std::views::drop(kept) | std::views::take(container.gpus);
    handover.shares.emplace_back(its.begin(), its.end());
    if (!container.is_init || container.is_sidecar) kept += container.gpus;
  }
  return handover;
}

Handover deal_shares(const HamiRequest& request, const Stock& stock, Dealer& dealer) {
  if (!request.needs_hami()) return deal_whole_gpus(request, stock, dealer);
  Handover handover{HamiShares(request.containers.size())};
  for (const HamiItem& item : items_of(request)) {
    const std::int64_t gpus = request.containers[item.containers.front()].gpus;
    for (const DeviceId id : dealer.next(gpus).devices) {
      const HamiGpu& gpu = *stock.items()[id].hami;
      handover.held.push_back(item.share_of(gpu, request));
      for (const std::size_t place : item.containers) {
        const HamiContainer& container = request.containers[place];
        std::vector<HamiShare>& its = handover.shares[place];
        if (std::ssize(its) < container.gpus) its.push_back(container.share_of(gpu));
      }
    }
  }
  return handover;
}

/// Narrows where the claim's pods may run to where this device can be used.
void narrow_to(const Reach& reach, std::optional<NodeSelector>& nodes) {
  if (!reach.node.empty()) {
    nodes = {{{.fields = {{"metadata.name", Requirement::Operator::kIn, {reach.node}}}}}};
    return;
  }
  if (!reach.selector) return;
  if (!nodes) nodes = {{NodeTerm{}}};
  // The server allows a device's selector just one term.
  const auto add = [](const std::vector<Requirement>& more, std::vector<Requirement>& all) {
    std::ranges::copy_if(more, std::back_inserter(all),
                         [&](const Requirement& it) { return std::ranges::count(all, it) == 0; });
  };
  add(reach.selector->terms.front().labels.requirements, nodes->terms.front().labels.requirements);
  add(reach.selector->terms.front().fields, nodes->terms.front().fields);
}

DeviceResult result_of(const Stock::Item& item, const DeviceOption& option) {
  DeviceResult result{option.name, item.slice->driver, item.slice->pool, item.device->name,
                      option.admin_access};
  result.tolerations = option.tolerations;
  if (item.device->is_shareable) {
    result.share_id = boost::uuids::to_string(boost::uuids::random_generator()());
    result.consumed = consumption(*item.device, option.capacity).value_or(Portions());
  }
  return result;
}

PlannedAllocation deal_claim(const ClaimSpec& spec, const DeviceScene& scene, Dealer& dealer) {
  PlannedAllocation plan;
  Allocation& allocation = plan.allocation;
  std::vector<bool> applies(spec.configs.size());
  std::map<std::string, std::vector<std::string>> requests_by_class;
  for (const DeviceRequest& request : spec.requests) {
    const auto [choice, devices] = dealer.next(request.options.front().count.value_or(0));
    const DeviceOption& option = request.options[choice];
    for (const DeviceId id : devices) {
      const Stock::Item& item = scene.terrain.stock().items()[id];
      allocation.results.push_back(result_of(item, option));
      plan.slices.push_back(item.slice);
      narrow_to(item.device->reach, allocation.nodes);
    }
    requests_by_class[option.device_class].push_back(option.name);
    for (std::size_t i = 0; i < spec.configs.size(); ++i) {
      applies[i] = applies[i] || covers(spec.configs[i].requests, request, option);
    }
  }
  for (const auto& [name, requests] : requests_by_class) {
    for (const std::string& opaque : scene.mirror.device_classes.at(name).configs) {
      allocation.class_configs.push_back({requests, opaque});
    }
  }
  for (std::size_t i = 0; i < spec.configs.size(); ++i) {
    if (applies[i]) allocation.claim_configs.push_back(spec.configs[i]);
  }
  return plan;
}

std::string ring_of(const Seat& seat, const DeviceScene& scene) {
  if (seat.gpus.size() < 2 || !scene.terrain.cluster()[seat.node].links) return {};
  std::vector<std::string_view> labels;
  for (const DeviceId id : Dealer(seat, scene.inventory).whole_gpus(std::ssize(seat.gpus))) {
    labels.push_back(scene.terrain.stock().items()[id].label());
  }
  return fmt::format("{}", fmt::join(labels, ","));
}

}  // namespace

DevicePlan plan_devices(const Tracked& tracked, std::span<TrackedClaim* const> claims,
                        const Seat& seat, const DeviceScene& scene) {
  DevicePlan plan;
  const Stock& stock = scene.terrain.stock();
  const HamiRequest& hami = *tracked.pod.hami;
  Dealer dealer(seat, scene.inventory);
  const bool is_hamis = stock.shelves()[seat.node].source == Stock::Shelf::Source::kHami;
  Handover handover = is_hamis ? deal_shares(hami, stock, dealer) : Handover{};
  for (TrackedClaim* claim : claims) {
    if (!claim->seen) continue;
    plan.claims.emplace_back(
        claim, std::make_shared<PlannedAllocation>(deal_claim(*claim->seen->spec, scene, dealer)));
  }
  // The device plugin chooses for itself, whatever the engine had in mind.
  if (is_hamis || tracked.pod.request->of(scene.settings.gpu_resource) == 0)
    handover.ring = ring_of(seat, scene);
  if (!handover.shares.empty() || !handover.ring.empty()) {
    plan.handover = std::make_shared<Handover>(std::move(handover));
  }
  return plan;
}

}  // namespace berth::kube
