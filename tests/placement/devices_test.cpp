#include <algorithm>
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "berth/placement/devices/bounds.hpp"
#include "berth/placement/devices/matching.hpp"
#include "berth/placement/devices/outfitting.hpp"
#include "berth/placement/node_placer.hpp"

namespace berth {
namespace {

/// Nodes with so many GPUs of ten units, and then so many other devices.
Cluster cluster_with_devices(int nodes, int gpus, int others) {
  Cluster cluster;
  for (int n = 0; n < nodes; ++n) {
    Node& node = cluster.nodes.emplace_back(Node{.name = std::to_string(n), .gpus = gpus});
    for (int i = 0; i < gpus + others; ++i) {
      const auto gpu = i < gpus ? std::optional<std::uint16_t>(i) : std::nullopt;
      node.devices.push_back(cluster.devices.add({gpu, {10}}));
    }
  }
  return cluster;
}

DeviceChoice so_many_of(int count, DeviceTable candidates) {
  return {Shared(std::move(candidates)), {Portion{}}, count};
}

Request ordering(std::vector<std::vector<DeviceChoice>> items, int gpus = 0) {
  return {.gpus = gpus,
          .share = gpus > 0 ? kWholeGpu : Share{},
          .devices = Shared(DeviceOrder{std::move(items)})};
}

/// One node of six devices, some in use, and an order; with a search that tries everything.
class DevicePuzzle {
 public:
  static constexpr unsigned kDevices = 6;

  explicit DevicePuzzle(std::uint64_t seed) : random_(seed) {
    for (unsigned device = 0; device < kDevices; ++device) {
      if (roll(3) == 0) in_use.push_back({static_cast<DeviceId>(device), portion()});
    }
    order.ties = {{table(3), false}, {table(4), true}};
    for (int items = 1 + roll(3); items > 0; --items) {
      auto& item = order.items.emplace_back();
      for (int choices = 1 + roll(2); choices > 0; --choices) {
        DeviceChoice& choice = item.emplace_back(DeviceChoice{table(3), {portion(), portion()}});
        choice.count = roll(8) == 0 ? std::nullopt : std::optional(1 + roll(2));
        if (roll(3) == 0) choice.ties.push_back(roll(2));
      }
    }
  }

  /// The first choices, in the order of the items, with which the order can be filled.
  std::optional<std::vector<int>> best_choices() const {
    for (unsigned bits = 0; bits < 1U << order.items.size(); ++bits) {
      std::vector<int> choices;
      for (std::size_t i = order.items.size(); i-- > 0;)
        choices.push_back((bits >> i & 1U) == 0 ? 0 : 1);
      if (can_extend(choices, 0, {})) return choices;
    }
    return std::nullopt;
  }

  bool is_valid(const Grants& grants) const {
    return std::ranges::all_of(grants, [&](const Grant& grant) {
      return choice_of(grant).portion_of(grant.device) != nullptr && has_room(grant, grants) &&
             keeps_ties(grant, grants);
    });
  }

  const Cluster cluster = cluster_with_devices(1, 4, 2);
  Grants in_use;
  DeviceOrder order;

 private:
  int roll(int sides) { return static_cast<int>(random_() % sides); }
  Portion portion() {
    return roll(2) == 0 ? Portion{} : Portion{Portion::Kind::kPart, {1 + roll(7)}};
  }
  Shared<DeviceTable> table(int values) {
    DeviceTable table(kDevices);
    for (std::uint32_t& value : table) value = roll(values);
    return Shared(std::move(table));
  }
  const DeviceChoice& choice_of(const Grant& grant) const {
    return order.items[grant.item][grant.choice];
  }

  bool has_room(const Grant& grant, Grants all) const {
    all.insert(all.end(), in_use.begin(), in_use.end());
    std::int64_t units = 0;
    for (const Grant& other : all) {
      if (other.device == grant.device)
        units += other.portion.amounts.empty() ? 10 : other.portion.amounts[0];
    }
    return units <= 10;
  }

  bool keeps_ties(const Grant& grant, const Grants& all) const {
    for (const std::size_t tie : choice_of(grant).ties) {
      const DeviceTable& values = *order.ties[tie].values;
      if (values[index_of(grant.device)] == 0) return false;
      for (const Grant& other : all) {
        const bool is_same = values[index_of(grant.device)] == values[index_of(other.device)];
        if (&other != &grant && choice_of(other).ties == choice_of(grant).ties &&
            is_same == order.ties[tie].is_distinct) {
          return false;
        }
      }
    }
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each item.
  bool can_extend(const std::vector<int>& choices, std::uint16_t item, const Grants& grants) const {
    if (!is_valid(grants)) return false;
    if (item == choices.size()) return true;
    if (choices[item] >= std::ssize(order.items[item])) return false;
    const DeviceChoice& choice = order.items[item][choices[item]];
    const auto all = std::ranges::count_if(*choice.candidates, [](auto it) { return it != 0; });
    for (unsigned set = 1; set < 1U << kDevices; ++set) {
      Grants more = grants;
      for (const DeviceId device : cluster.devices.ids()) {
        const Portion* const its = choice.portion_of(device);
        if ((set >> index_of(device) & 1) == 0 || !its) continue;
        more.push_back({device, *its, item, static_cast<std::uint16_t>(choices[item])});
      }
      const auto added = std::ssize(more) - std::ssize(grants);
      if (added == std::popcount(set) && added == choice.count.value_or(all) &&
          can_extend(choices, item + 1, more)) {
        return true;
      }
    }
    return false;
  }

  std::mt19937_64 random_;
};

RC_GTEST_PROP(Devices, AreMatchedAsByTryingEverything, (std::uint64_t seed)) {
  for (int round = 0; round < 10; ++round) {
    const DevicePuzzle puzzle(seed + round);
    const Cluster& cluster = puzzle.cluster;
    Inventory inventory(cluster);
    inventory.add(seat_with(cluster, {}, {}, puzzle.in_use), -1);
    const auto grants =
        match_devices(puzzle.order, {cluster, cluster.nodes[0].devices, &inventory});
    const auto best = puzzle.best_choices();
    RC_ASSERT(grants.has_value() == best.has_value());
    if (!grants || !best) continue;
    RC_ASSERT(puzzle.is_valid(*grants));
    for (const Grant& grant : *grants) RC_ASSERT(grant.choice == best->at(grant.item));

    NodeSet only;
    only.insert({});
    const OrderBounds bounds = bounds_of(puzzle.order, cluster, only);
    const Seat seat = seat_with(cluster, {}, {}, *grants);
    const auto has_share = [&](std::uint16_t gpu) { return seat.share_of(gpu) >= bounds.share; };
    RC_ASSERT(std::ranges::count_if(seat.gpus, has_share) >= bounds.gpus);
    RC_ASSERT(seat.gpu_volume() <= bounds.most_gpu);
  }
}

TEST(Devices, AreChosenForAGangSoThatNoMemberBlocksTheNext) {
  const Cluster cluster = cluster_with_devices(1, 0, 2);
  NodePlacer placer(cluster, {});
  const DemandId gang = placer.enrol(
      {{{1, ordering({{so_many_of(1, {1, 1})}})}, {1, ordering({{so_many_of(1, {1, 0})}})}}});
  ASSERT_TRUE(placer.promise({}, gang, {}));
  EXPECT_EQ(placer.promised({})[0].outfit->grants.at(0).device, DeviceId{1});
  EXPECT_EQ(placer.promised({})[1].outfit->grants.at(0).device, DeviceId{0});
}

TEST(Devices, OfTheFirstChoiceAreTakenOnWhicheverNodeHasThem) {
  const Cluster cluster = cluster_with_devices(3, 0, 1);
  NodePlacer placer(cluster, {});
  const DemandId demand =
      placer.enrol(Demand::of(1, ordering({{so_many_of(1, {0, 0, 1}), so_many_of(1, {1, 1, 0})}})));
  std::vector<NodeId> nodes;
  for (std::uint32_t job = 0; placer.promise(JobId{job}, demand, {}); ++job) {
    nodes.push_back(placer.promised(JobId{job})[0].node);
  }
  EXPECT_THAT(nodes, testing::ElementsAre(NodeId{2}, NodeId{0}, NodeId{1}));
}

TEST(Devices, AreClearedOfJustTheJobThatHasTheOneWanted) {
  const Cluster cluster = cluster_with_devices(1, 3, 0);
  NodePlacer placer(cluster, {});
  const DemandId any = placer.enrol(Demand::of(1, {.gpus = 1, .share = kWholeGpu}));
  for (const JobId job : {JobId{0}, JobId{1}}) {
    ASSERT_TRUE(placer.promise(job, any, {}));
    placer.redeem(job);
  }
  const DemandId second = placer.enrol(Demand::of(1, ordering({{so_many_of(1, {0, 1, 0})}}, 1)));
  EXPECT_FALSE(placer.has_room(second, {}));
  const auto clearing = placer.find_clearing(second, {}, [](JobId) { return std::optional(1.0); });
  EXPECT_THAT(clearing.value_or(Clearing{}).leavers, testing::ElementsAre(JobId{1}));
}

}  // namespace
}  // namespace berth
