// Counts that are kept up as seats join and leave, against counting all the seats anew.

#include "berth/sim/links/footprint.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/formats/inputs.hpp"
#include "berth/placement/tiers/ranks.hpp"
#include "support/random_world.hpp"

namespace berth {
namespace {

Speed through(const Network& network, Bandwidths& bandwidths, std::span<const Seat> seats) {
  std::map<NodeId, GpuList> gpus_on;
  DomainId whole = network.domain_of(seats.front().node);
  for (const Seat& seat : seats) {
    gpus_on[seat.node].push_back(seat.gpus.front());
    whole = network.joining(whole, network.domain_of(seat.node));
  }
  Speed speed;
  for (const auto& [node, gpus] : gpus_on) {
    speed.limit_by(bandwidths.ring(node, gpus));
    speed.limit_by(bandwidths.leaving(bandwidths.wiring_of(node), network.level(whole)));
  }
  return speed;
}

RC_GTEST_PROP(Footprint, AgreesWithARecountAsSeatsJoinAndLeave, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Cluster cluster = parse_inputs("8xdgx-1,leaf=2,spine=4", "gpus\n1").cluster;
  cluster.nodes[1].links = nullptr;
  const Network network(cluster);
  Bandwidths bandwidths(cluster, network);
  Footprint footprint;
  JobRing ring;
  std::vector<Seat> seats;
  const int nodes = 1 + world.below(8);
  const int gpus = 1 + world.below(4);
  for (int step = 0; step < 100; ++step) {
    Seat seat{.node = static_cast<NodeId>(world.below(nodes))};
    seat.gpus.push_back(static_cast<GpuList::value_type>(world.below(gpus)));
    const int sign = std::erase(seats, seat) > 0 ? -1 : +1;
    if (sign > 0) seats.push_back(seat);
    footprint.add(network, seat.node, sign);
    ring.add(network, seat, sign);
    if (seats.empty() || world.below(2) == 0) continue;

    for (int level = 0; level < network.top(); ++level) {
      RC_ASSERT(footprint.spanned()[level] == domains_spanned(network, seats, level));
    }
    const Speed speed = ring.speed(bandwidths);
    const Speed truth = through(network, bandwidths, seats);
    RC_ASSERT(speed.bandwidth == truth.bandwidth);
    RC_ASSERT(speed.on_fabric == truth.on_fabric);
    RC_ASSERT(ring.is_known(bandwidths) ==
              (std::ranges::count(seats, NodeId{1}, &Seat::node) == 0));
  }
}

}  // namespace
}  // namespace berth
