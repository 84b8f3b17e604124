// The yardstick against a search of every way to divide the workers among the nodes.

#include "berth/sim/links/yardstick.hpp"

#include <limits>
#include <map>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "berth/model/named.hpp"
#include "berth/topology/machines.hpp"
#include "support/random_world.hpp"

namespace berth {
namespace {

using testing::ElementsAre;

constexpr int kNone = std::numeric_limits<int>::max();

Cluster tiered_cluster(RandomWorld& world) {
  Cluster cluster{.tiers = {{world.pick({"leaf", "nvlink"})}, {"spine"}}};
  for (int i = 0, nodes = 1 + world.below(6); i < nodes; ++i) {
    Node node{.name = "n" + std::to_string(i),
              .gpus = world.pick({0, 3, 4, 8, 8, 8}),
              .gpu_model = world.pick({"A", "A", "B"}),
              .capacity = {world.pick({3 * kCore, Millicores::unlimited()}), Bytes::unlimited()},
              .labels = {{cluster.tiers[0].name, world.pick({"a", "b"})},
                         {"spine", world.pick({"x", "x", "y"})}}};
    if (node.gpus == 8) {
      node.links =
          find_named(machines(), world.pick({"dgx-1", "bridged-pairs", "dual-socket"}))->links();
    }
    cluster.nodes.push_back(std::move(node));
  }
  return cluster;
}

std::optional<int> any_level(RandomWorld& world) {
  return world.below(2) == 0 ? std::optional(world.below(3)) : std::nullopt;
}

Role any_role(RandomWorld& world) {
  Role role{.request = {.gpus = world.pick({1, 2, 2, 3, 4}), .share = kWholeGpu},
            .groups = {1 + world.below(3), {any_level(world)}}};
  role.workers = role.groups.size * (1 + world.below(3));
  role.request.resources.cpu = world.below(2) * kCore;
  if (world.below(4) == 0) role.request.constraint.gpu_models = {"A"};
  return role;
}

class EveryWay {
 public:
  EveryWay(const Cluster& cluster, const Demand& demand)
      : cluster_(cluster), demand_(demand), left_(cluster.nodes) {
    seat(0, 0, 0);
  }

  DomainCounts fewest{kNone, kNone, kNone};
  Speed best{0, false};

 private:
  /// Seats the role's other workers on `first` and the nodes after it.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the job has workers.
  void seat(std::size_t index, int seated, std::size_t first) {
    if (index == demand_.roles.size()) {
      judge();
      return;
    }
    const auto& [workers, request, elastic, groups] = demand_.roles[index];
    if (seated == workers) {
      if (groups_are_whole(groups, std::span(seats_).last(workers))) seat(index + 1, 0, 0);
      return;
    }
    for (std::size_t i = first; i < left_.size(); ++i) {
      Node& node = left_[i];
      if (!request.constraint.allows(node) || node.gpus < request.gpus ||
          node.capacity.cpu < request.resources.cpu) {
        continue;
      }
      node.gpus -= request.gpus;
      node.capacity.cpu -= request.resources.cpu;
      seats_.push_back({.node = static_cast<NodeId>(i), .gpus = GpuList(request.gpus)});
      seat(index, seated + 1, i);
      seats_.pop_back();
      node.gpus += request.gpus;
      node.capacity.cpu += request.resources.cpu;
    }
  }

  std::map<DomainId, int> tally(std::span<const Seat> seats, int level) const {
    std::map<DomainId, int> counts;
    for (const Seat& seat : seats) ++counts[network_.domain_of(seat.node, level)];
    return counts;
  }

  bool groups_are_whole(const Grouping& groups, std::span<const Seat> seats) const {
    return std::ranges::all_of(tally(seats, groups.closeness.require.value_or(network_.top())),
                               [&](const auto& entry) { return entry.second % groups.size == 0; });
  }

  void judge() {
    if (tally(seats_, demand_.closeness.require.value_or(network_.top())).size() > 1) return;
    for (int level = 0; level < network_.top(); ++level) {
      fewest[level] = std::min(fewest[level], static_cast<int>(tally(seats_, level).size()));
    }
    const Speed speed = bandwidths_.at_best(seats_);
    best = {std::max(best.bandwidth, speed.bandwidth), best.on_fabric || speed.on_fabric};
  }

  const Cluster& cluster_;
  const Demand& demand_;
  Network network_{cluster_};
  Bandwidths bandwidths_{cluster_, network_};
  std::vector<Node> left_;
  std::vector<Seat> seats_;
};

struct Measured {
  explicit Measured(Cluster nodes) : cluster(std::move(nodes)) {}

  Cluster cluster;
  Network network{cluster};
  Bandwidths bandwidths{cluster, network};
  Yardstick yardstick{cluster, network, bandwidths};
};

RC_GTEST_PROP(Yardstick, IsExactForLikeWorkers, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Measured empty(tiered_cluster(world));
  for (int job = 0; job < 8; ++job) {
    const Demand demand{{any_role(world)}, {any_level(world)}};
    const EveryWay truth(empty.cluster, demand);
    RC_ASSERT(empty.yardstick.fewest_domains(demand) == truth.fewest);
    const Speed speed = empty.yardstick.best_speed(demand);
    RC_ASSERT(speed.bandwidth == truth.best.bandwidth);
    RC_ASSERT(speed.on_fabric == truth.best.on_fabric);
  }
}

RC_GTEST_PROP(Yardstick, NeverAsksTheImpossibleOfUnlikeWorkers, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Measured empty(tiered_cluster(world));
  Demand demand{{any_role(world), any_role(world)}, {any_level(world)}};
  for (Role& role : demand.roles) role.workers = role.groups.size;
  const EveryWay truth(empty.cluster, demand);
  RC_ASSERT(std::ranges::equal(empty.yardstick.fewest_domains(demand), truth.fewest,
                               std::greater_equal()));
  const Speed speed = empty.yardstick.best_speed(demand);
  RC_ASSERT(speed.bandwidth <= truth.best.bandwidth);
  RC_ASSERT(!speed.on_fabric || truth.best.on_fabric);

  RC_ASSERT(std::ranges::equal(empty.yardstick.bound_on_domains(demand), truth.fewest,
                               std::less_equal()));
  RC_ASSERT(empty.yardstick.bound_on_speed(demand).is_at_least(truth.best));
}

RC_GTEST_PROP(Yardstick, IsExactAtEachSizeOfOneRequest, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Measured empty(tiered_cluster(world));
  Demand demand{{any_role(world)}};
  Role& role = demand.roles.front();
  role.groups.size = 1 + world.below(2);
  for (int job = 0; job < 8; ++job) {
    role.workers = role.groups.size * (1 + world.below(8 / role.groups.size));
    role.request.resources.cpu = world.below(2) * kCore;
    demand.closeness.require = any_level(world);
    const EveryWay truth(empty.cluster, demand);
    RC_ASSERT(empty.yardstick.fewest_domains(demand) == truth.fewest);
    RC_ASSERT(empty.yardstick.best_speed(demand).bandwidth == truth.best.bandwidth);
  }
}

TEST(Yardstick, FindsTheSizesThatManyNodesHoldOnFabric) {
  // A node has a ring for one GPU or a bridged pair, so the domain has one for up to two a node.
  constexpr int kNodes = 101;
  const Node node{.gpus = 8, .labels = {{"nvlink", "a"}}};
  Cluster cluster{.tiers = {{"nvlink"}}};
  cluster.nodes.assign(kNodes, node);
  const auto links = find_named(machines(), "bridged-pairs")->links();
  for (Node& each : cluster.nodes) each.links = links;
  Measured empty(cluster);
  for (int workers = 2; workers <= 8 * kNodes; ++workers) {
    const Demand demand = Demand::of(workers, {1, kWholeGpu});
    EXPECT_EQ(empty.yardstick.best_speed(demand).on_fabric, workers <= 2 * kNodes) << workers;
    EXPECT_THAT(empty.yardstick.fewest_domains(demand), ElementsAre((workers + 7) / 8, 1));
  }
}

TEST(Yardstick, PacksUnlikeWorkersIntoTheRoomiestDomains) {
  Cluster cluster{.tiers = {{"leaf"}}};
  for (const char* leaf : {"a", "b", "b", "c", "c", "c"}) {
    cluster.nodes.push_back({.gpus = 8, .labels = {{"leaf", leaf}}});
  }
  Measured empty(cluster);
  const auto role = [](int workers, int gpus) { return Role{workers, {gpus, kWholeGpu}}; };
  EXPECT_THAT(empty.yardstick.fewest_domains({{role(2, 7), role(1, 6)}}), ElementsAre(3, 1));
  EXPECT_THAT(empty.yardstick.fewest_domains({{role(2, 6), role(3, 5)}}), ElementsAre(5, 2));
  EXPECT_THAT(empty.yardstick.fewest_domains({{role(3, 6), role(3, 2)}}), ElementsAre(3, 1));
}

}  // namespace
}  // namespace berth
