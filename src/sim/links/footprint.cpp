#include "berth/sim/links/footprint.hpp"

#include <algorithm>
#include <ranges>

namespace berth {

void Footprint::add(const Network& network, NodeId node, int sign) {
  spanned_.resize(network.top());
  DomainId domain = network.domain_of(node);
  for (int& spanned : spanned_) {
    int& held = held_[domain];
    held += sign;
    if (held != (sign > 0 ? 1 : 0)) return;
    spanned += sign;
    domain = network.parent(domain);
  }
}

void JobRing::add(const Network& network, const Seat& seat, int sign) {
  footprint_.add(network, seat.node, sign);
  const auto [entry, is_new] = stops_.try_emplace(seat.node);
  auto& [seats, gpus, sort] = entry->second;
  if (is_new || sort) changed_.push_back(seat.node);
  if (sort && --sorts_[*sort] == 0) sorts_.erase(*sort);
  sort.reset();
  seats += sign;
  for (const auto gpu : seat.gpus) {
    if (sign > 0) {
      gpus.push_back(gpu);
    } else {
      gpus.erase(std::ranges::find(gpus, gpu));
    }
  }
}

Speed JobRing::speed(Bandwidths& bandwidths) {
  for (const NodeId node : changed_) {
    Stop& stop = stops_[node];
    if (stop.seats == 0) {
      stops_.erase(node);
      continue;
    }
    const Speed inside = bandwidths.ring(node, stop.gpus);
    ++sorts_[stop.sort.emplace(bandwidths.wiring_of(node), inside.bandwidth, inside.on_fabric)];
  }
  changed_.clear();
  const DomainCounts& spanned = footprint_.spanned();
  const auto level = static_cast<int>(std::ranges::find(spanned, 1) - spanned.begin());
  Speed speed;
  for (const auto& [wiring, bandwidth, on_fabric] : std::views::keys(sorts_)) {
    speed.limit_by({bandwidth, on_fabric});
    speed.limit_by(bandwidths.leaving(wiring, level));
  }
  return speed;
}

bool JobRing::is_known(const Bandwidths& bandwidths) const {
  return std::ranges::all_of(std::views::keys(sorts_), [&](const Sort& sort) {
    return bandwidths.is_known(std::get<0>(sort));
  });
}

}  // namespace berth
