#include "berth/sim/group_room.hpp"

namespace berth {

std::int64_t in_whole_groups(const Network& network, DomainId domain, const Crew& crew,
                             std::int64_t workers) {
  const auto& [size, closeness] = crew.groups;
  return closeness.require == network.level(domain) ? workers - workers % size : workers;
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
std::int64_t room_in(const Index& index, const Network& network, DomainId domain,
                     const Crew& crew) {
  std::int64_t room = 0;
  if (const int level = network.level(domain); level == 0) {
    room = index.cohort_of(network.nodes(domain).front()).state.room_for(*crew.ask, crew.workers);
  } else {
    for (const DomainId part : network.within(domain, level - 1)) {
      room += room_in(index, network, part, crew);
      if (room >= crew.workers) return crew.workers;
    }
  }
  return in_whole_groups(network, domain, crew, room);
}

}  // namespace berth
