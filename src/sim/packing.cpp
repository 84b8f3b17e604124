#include "berth/sim/packing.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "berth/placement/seating.hpp"
#include "berth/sim/like_workers.hpp"

namespace berth {
namespace {

/// The nodes of `scope`: those of the domains of `level` that take the most workers first, and the
/// same within each. No more are listed of any one sort than there are workers.
// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
std::vector<NodeId> roomiest_first(const Network& network, Likeness& likeness,
                                   std::span<LikeWorkers> roles, std::int64_t workers,
                                   DomainId scope, int level) {
  std::vector<std::pair<std::int64_t, DomainId>> sorts;
  for (const auto [sample, count] : likeness.within(scope, level)) {
    std::int64_t room = 0;
    for (LikeWorkers& role : roles) room += role.room(sample);
    sorts.emplace_back(room, sample);
  }
  std::ranges::sort(sorts, std::greater());
  std::vector<NodeId> nodes;
  for (const auto& [room, sample] : sorts) {
    std::int64_t left = workers;
    for (const DomainId domain : network.within(scope, level)) {
      if (likeness.sample_of(domain) != sample) continue;
      if (left-- == 0) break;
      if (level == 0) {
        nodes.push_back(network.nodes(domain).front());
        continue;
      }
      const std::vector<NodeId> inner =
          roomiest_first(network, likeness, roles, workers, domain, 0);
      nodes.insert(nodes.end(), inner.begin(), inner.end());
    }
  }
  return nodes;
}

/// Whether all the role's workers found a seat.
bool first_fit(const Network& network, Ledger& ledger, const Role& role,
               std::span<const NodeId> order, Placement& seats) {
  const Ask& ask = ledger.ask(role.request);
  std::int64_t left = role.workers;
  const auto room_on = [&](NodeId node) {
    return ledger.index().cohort_of(node).state.room_for(ask, left);
  };
  const std::optional<int> level = role.groups.closeness.require;
  for (const NodeId& next : order) {
    const std::span<const NodeId> nodes =
        level ? network.nodes(network.domain_of(next, *level)) : std::span(&next, 1);
    std::int64_t room = 0;
    for (const NodeId node : nodes) room = std::min(room + room_on(node), left);
    if (level) room -= room % role.groups.size;
    for (const NodeId node : nodes) {
      for (; room > 0 && room_on(node) > 0; --room, --left) {
        seats.push_back(take_seat(ledger, node, ask, nullptr));
      }
    }
    if (left == 0) return true;
  }
  return false;
}

}  // namespace

std::optional<Placement> pack(const Network& network, Likeness& likeness, Ledger& empty,
                              const Demand& demand, DomainId scope, int level) {
  std::vector<LikeWorkers> roles;
  std::int64_t workers = 0;
  for (const Role& role : demand.roles) {
    roles.emplace_back(network, likeness, empty, role, empty.ask(role.request));
    workers += role.workers;
  }
  const std::vector<NodeId> order = roomiest_first(network, likeness, roles, workers, scope, level);
  const Ledger::Transaction never_committed(empty);
  Placement seats;
  for (Role role : demand.roles) {
    // The scope keeps such groups close enough, and their own domains would reach beyond it.
    std::optional<int>& required = role.groups.closeness.require;
    if (required >= network.level(scope)) required.reset();
    if (!first_fit(network, empty, role, order, seats)) return std::nullopt;
  }
  return seats;
}

}  // namespace berth
