#include "berth/placement/devices/inventory.hpp"

#include <algorithm>
#include <cmath>

namespace berth {

void Inventory::Use::add(const Portion& portion, int times) {
  wholes += portion.kind == Portion::Kind::kWhole ? times : 0;
  parts += portion.kind == Portion::Kind::kPart ? times : 0;
  if (amounts.size() < portion.amounts.size()) amounts.resize(portion.amounts.size());
  for (std::size_t i = 0; i < portion.amounts.size(); ++i) amounts[i] += times * portion.amounts[i];
}

bool Inventory::Use::has_room_for(const Portion& portion, const Device& device) const {
  if (portion.kind == Portion::Kind::kNothing) return true;
  if (wholes > 0) return false;
  if (portion.kind == Portion::Kind::kWhole) return parts == 0;
  for (std::size_t i = 0; i < device.capacities.size(); ++i) {
    const std::int64_t used = i < amounts.size() ? amounts[i] : 0;
    const std::int64_t left = device.capacities[i] - used;
    if (portion.amounts[i] > left || (left == 0 && used > 0)) return false;
  }
  return true;
}

Inventory::Inventory(const Cluster& cluster) : cluster_(cluster), uses_(cluster.devices.size()) {
  if (uses_.empty()) return;
  for (const Node& node : cluster.nodes) {
    std::vector<DeviceId>& gpus = gpus_[gpus_.add({})];
    for (const DeviceId id : node.devices) {
      const std::optional<std::uint16_t> gpu = cluster.devices[id].gpu;
      if (!gpu) continue;
      gpus.resize(node.gpus);
      gpus.at(*gpu) = id;
    }
  }
}

std::optional<DeviceId> Inventory::device_of(NodeId node, std::uint16_t gpu) const {
  if (uses_.empty() || gpus_[node].empty()) return std::nullopt;
  return gpus_[node][gpu];
}

void Inventory::count(const Seat& seat, int times) {
  if (seat.outfit) {
    for (const Grant& grant : seat.outfit->grants) uses_[grant.device].add(grant.portion, times);
  }
  for (const auto gpu : seat.gpus) {
    const std::optional<DeviceId> id = device_of(seat.node, gpu);
    if (!id || seat.granted(gpu) != nullptr) continue;
    Portion portion{seat.share < kWholeGpu ? Portion::Kind::kPart : Portion::Kind::kWhole};
    const std::vector<std::int64_t>& capacities = cluster_.devices[*id].capacities;
    if (seat.share < kWholeGpu && !capacities.empty()) {
      portion.amounts = {std::llround(in_gpus(seat.share) * static_cast<double>(capacities[0]))};
    }
    uses_[*id].add(portion, times);
  }
}

bool Inventory::is_oversold(const Seat& seat) const {
  return seat.outfit && std::ranges::any_of(seat.outfit->grants, [&](const Grant& grant) {
           if (grant.portion.kind == Portion::Kind::kNothing) return false;
           const Use& use = uses_[grant.device];
           const std::vector<std::int64_t>& capacities = cluster_.devices[grant.device].capacities;
           const auto [first_over, its_capacity] =
               std::ranges::mismatch(use.amounts, capacities, std::less_equal{});
           return (use.wholes > 0 && users(grant.device) > 1) || first_over != use.amounts.end();
         });
}

}  // namespace berth
