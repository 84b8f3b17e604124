#pragma once

#include <cstdint>

#include "berth/placement/index.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// So many of the crew's workers in `domain`, less those of a group that it would cut in two.
std::int64_t in_whole_groups(const Network& network, DomainId domain, const Crew& crew,
                             std::int64_t workers);

/// How many of the crew's workers the domain takes, each group as close as it requires. Unlike
/// `Vacancies` this counts fenced nodes, and makes no table of the cluster for each request.
std::int64_t room_in(const Index& index, const Network& network, DomainId domain, const Crew& crew);

}  // namespace berth
