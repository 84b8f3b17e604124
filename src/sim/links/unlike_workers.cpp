#include "berth/sim/links/unlike_workers.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "berth/placement/seating.hpp"
#include "berth/sim/group_room.hpp"

namespace berth {
namespace {

/// The nodes of `scope`: those of the domains of `level` that take the most workers first, and the
/// same within each. No more are listed of any one sort than there are workers.
// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
std::vector<NodeId> roomiest_first(const Network& network, AlikeDomains& alike, const Index& index,
                                   std::span<const Crew> crews, std::int64_t workers,
                                   DomainId scope, int level) {
  std::vector<std::pair<std::int64_t, DomainId>> sorts;
  for (const auto [sample, count] : alike.within(scope, level)) {
    std::int64_t room = 0;
    for (const Crew& crew : crews) room += room_in(index, network, sample, crew);
    sorts.emplace_back(room, sample);
  }
  std::ranges::sort(sorts, std::greater());
  std::vector<NodeId> nodes;
  for (const auto& [room, sample] : sorts) {
    std::int64_t left = workers;
    for (const DomainId domain : network.within(scope, level)) {
      if (alike.sample_of(domain) != sample) continue;
      if (left-- == 0) break;
      if (level == 0) {
        nodes.push_back(network.nodes(domain).front());
        continue;
      }
      const std::vector<NodeId> inner =
          roomiest_first(network, alike, index, crews, workers, domain, 0);
      nodes.insert(nodes.end(), inner.begin(), inner.end());
    }
  }
  return nodes;
}

/// Whether all the crew's workers found a seat.
bool first_fit(const Network& network, Ledger& ledger, Crew left, std::span<const NodeId> order,
               Placement& seats) {
  const Index& index = ledger.index();
  for (const NodeId next : order) {
    const DomainId domain = network.domain_of(next, left.groups.closeness.require.value_or(0));
    std::int64_t room = room_in(index, network, domain, left);
    for (const NodeId node : network.nodes(domain)) {
      for (; room > 0 && index.cohort_of(node).state.room_for(*left.ask, 1) > 0; --room) {
        seats.push_back(take_seat(ledger, node, *left.ask, nullptr));
        --left.workers;
      }
    }
    if (left.workers == 0) return true;
  }
  return false;
}

}  // namespace

std::optional<Placement> pack(const Network& network, AlikeDomains& alike, Ledger& empty,
                              const Demand& demand, DomainId scope, int level) {
  std::vector<Crew> crews;
  std::int64_t workers = 0;
  for (const Role& role : demand.roles) {
    crews.push_back({&empty.ask(role.request), role.workers, 0, role.groups});
    workers += role.workers;
  }
  const std::vector<NodeId> order =
      roomiest_first(network, alike, empty.index(), crews, workers, scope, level);
  const Ledger::Transaction never_committed(empty);
  Placement seats;
  for (Crew& crew : crews) {
    // The scope keeps such groups close enough, and their own domains would reach beyond it.
    std::optional<int>& required = crew.groups.closeness.require;
    if (required >= network.level(scope)) required.reset();
    if (!first_fit(network, empty, crew, order, seats)) return std::nullopt;
  }
  return seats;
}

}  // namespace berth
