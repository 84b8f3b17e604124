// Gangs on random networks, held to a plain model.

#include <functional>
#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/placement/node_placer.hpp"
#include "support/random_network.hpp"

namespace berth {
namespace {

constexpr int kChurnSteps = 80;

/// A placer on a cluster that jobs come to and go from.
class Churn {
 public:
  Churn(std::uint64_t seed, std::string_view policy)
      : world(seed),
        cluster(wired()),
        plain(plain_nodes(cluster)),
        placer(cluster, {find_policy(policy)}) {}

  Demand demand(int roles) {
    Demand demand;
    for (int i = 0; i < roles; ++i) {
      const Request whole{.gpus = world.pick({1, 2, 4, 8}), .share = kWholeGpu};
      demand.roles.push_back({1 + world.below(4), world.below(2) == 0 ? world.request() : whole});
    }
    add_closeness(world, cluster, demand);
    return demand;
  }

  /// Empty if the job found no room.
  std::span<const Seat> place(DemandId demand) {
    const auto job = static_cast<JobId>(jobs_++);
    if (!placer.can_fit(demand)) return {};
    placer.expect(demand);
    if (!placer.try_place(job, demand)) return {};
    running.push_back(job);
    for (const Seat& seat : placer.placement(job)) {
      plain[index_of(seat.node)].add(seat, -1);
      RC_ASSERT(!plain[index_of(seat.node)].is_overcommitted());
    }
    return placer.placement(job);
  }

  void maybe_release() {
    if (running.empty() || world.below(3) > 0) return;
    std::swap(running[world.below(running.size())], running.back());
    plain = without(std::span(running).last(1));
    placer.release(running.back());
    running.pop_back();
  }

  std::vector<PlainNode> without(std::span<const JobId> jobs) const {
    std::vector<PlainNode> nodes = plain;
    for (const JobId job : jobs) {
      for (const Seat& seat : placer.placement(job)) nodes[index_of(seat.node)].add(seat, +1);
    }
    return nodes;
  }

  RandomWorld world;
  const Cluster cluster;
  std::vector<PlainNode> plain;
  NodePlacer placer;
  std::vector<JobId> running;

 private:
  Cluster wired() {
    Cluster made = world.cluster();
    add_network(world, made);
    return made;
  }

  int jobs_ = 0;
};

std::string_view policy_for(std::uint64_t seed) { return seed % 3 == 0 ? "binpack" : "berth"; }

RC_GTEST_PROP(Tiers, AGangStartsExactlyWhenItCanBeAsCloseAsItMust, (std::uint64_t seed)) {
  Churn churn(seed, policy_for(seed));
  for (int step = 0; step < kChurnSteps; ++step) {
    churn.maybe_release();
    const Demand demand = churn.demand(churn.world.pick({1, 1, 2}));
    const DemandId id = churn.placer.enrol(demand);
    const auto has_room = [&](const std::vector<PlainNode>& nodes) {
      return has_room_within(churn.cluster, nodes, demand.roles[0], demand.closeness.require);
    };
    const bool fits = churn.placer.fits(id, {});
    if (demand.roles.size() == 1) {
      RC_ASSERT(churn.placer.can_fit(id) == has_room(plain_nodes(churn.cluster)));
      RC_ASSERT(fits == has_room(churn.plain));
    }
    const Share allocated = churn.placer.ledger().allocated_gpu();
    if (const std::span<const Seat> seats = churn.place(id); !seats.empty()) {
      RC_ASSERT(is_as_close(churn.cluster, demand, seats, &Closeness::require));
    } else {
      RC_ASSERT(!fits || !churn.placer.can_fit(id));
      RC_ASSERT(churn.placer.ledger().allocated_gpu() == allocated);
      RC_ASSERT(!churn.placer.blocker(id).reason.empty());
    }
  }
}

/// How few domains of `level` have room for the role, of those in the same wider one as `node`.
std::size_t fewest_domains(const Churn& churn, const std::vector<PlainNode>& nodes,
                           const Role& role, const Node& node, int wider, int level) {
  std::map<std::string, int> by_domain;
  for (const PlainNode& other : nodes) {
    if (plain_domain(churn.cluster, *other.node, wider) != plain_domain(churn.cluster, node, wider))
      continue;
    by_domain[plain_domain(churn.cluster, *other.node, level)] +=
        plain_room(other, role.request, role.workers);
  }
  std::multiset<int, std::greater<>> rooms;
  for (const auto& [name, room] : by_domain) rooms.insert(room);
  std::size_t count = 0;
  for (int left = role.workers; left > 0; ++count) left -= rooms.extract(rooms.begin()).value();
  return count;
}

RC_GTEST_PROP(Tiers, AGangTakesTheTightestDomainAndTheFewestOfItsPreferredOnes,
              (std::uint64_t seed)) {
  Churn churn(seed, policy_for(seed));
  const Cluster& cluster = churn.cluster;
  for (int step = 0; step < kChurnSteps; ++step) {
    churn.maybe_release();
    Demand demand = churn.demand(1);
    Role& role = demand.roles[0];
    role.groups = {};
    const int prefer = churn.world.below(cluster.top_level());
    demand.closeness.prefer = prefer;
    const std::vector<PlainNode> before = churn.plain;
    const std::span<const Seat> seats = churn.place(churn.placer.enrol(demand));
    if (seats.empty()) continue;

    int tightest = 0;
    while (!has_room_within(cluster, before, role, tightest)) ++tightest;
    RC_ASSERT(plain_span(cluster, seats, tightest) == 1U);
    if (prefer < tightest) {
      RC_ASSERT(plain_span(cluster, seats, prefer) ==
                fewest_domains(churn, before, role, cluster[seats[0].node], tightest, prefer));
    }
    // A ring in rank order enters each domain once.
    for (int level = 0; level < cluster.top_level(); ++level) {
      std::size_t runs = 1;
      for (std::size_t rank = 1; rank < seats.size(); ++rank) {
        runs += plain_span(cluster, seats.subspan(rank - 1, 2), level) - 1;
      }
      RC_ASSERT(runs == plain_span(cluster, seats, level));
    }
  }
}

RC_GTEST_PROP(Tiers, GroupsGetWhatTheyPreferWheneverAllOfThemCan, (std::uint64_t seed)) {
  Churn churn(seed, policy_for(seed));
  for (int step = 0; step < kChurnSteps; ++step) {
    churn.maybe_release();
    Demand demand = churn.demand(1);
    demand.closeness.prefer.reset();
    Role strict = demand.roles[0];
    auto& [require, prefer] = strict.groups.closeness;
    if (prefer) require = std::min(*prefer, require.value_or(*prefer));
    const bool is_possible =
        has_room_within(churn.cluster, churn.plain, strict, demand.closeness.require);
    const std::span<const Seat> seats = churn.place(churn.placer.enrol(demand));
    if (is_possible) RC_ASSERT(is_as_close(churn.cluster, demand, seats, &Closeness::prefer));
  }
}

RC_GTEST_PROP(Tiers, AClearingIsFoundWheneverThereIsOneAndItsSiteIsEnough, (std::uint64_t seed)) {
  Churn churn(seed, policy_for(seed));
  for (int step = 0; step < kChurnSteps; ++step) {
    churn.maybe_release();
    const Demand demand = churn.demand(1);
    const DemandId id = churn.placer.enrol(demand);
    std::map<JobId, double> prices;
    std::vector<JobId> may_leave;
    for (const JobId job : churn.running) {
      if (churn.world.below(4) > 0)
        prices[may_leave.emplace_back(job)] = churn.world.pick({1, 2, 50});
    }
    const auto has_room = [&](const std::vector<PlainNode>& nodes) {
      return has_room_within(churn.cluster, nodes, demand.roles[0], demand.closeness.require);
    };
    const std::optional<Clearing> clearing = churn.placer.find_clearing(id, {}, [&](JobId job) {
      return prices.contains(job) ? std::optional(prices[job]) : std::nullopt;
    });
    RC_ASSERT(clearing.has_value() == has_room(churn.without(may_leave)));
    if (clearing) {
      for (const JobId job : clearing->leavers) RC_ASSERT(prices.erase(job) == 1U);
      const std::vector<PlainNode> all = churn.without(clearing->leavers);
      std::vector<PlainNode> site;
      for (const NodeId node : clearing->site) site.push_back(all[index_of(node)]);
      RC_ASSERT(has_room(site));
    }
    churn.place(id);
  }
}

}  // namespace
}  // namespace berth
