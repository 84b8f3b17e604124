// Node sets, preferences and rules under random churn, held to a plain model.

#include <map>
#include <tuple>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/placement/node_placer.hpp"
#include "support/random_network.hpp"
#include "support/random_terms.hpp"

namespace berth {
namespace {

Cluster keyed_cluster(RandomWorld& world, bool has_network) {
  Cluster cluster = world.cluster();
  if (has_network) add_network(world, cluster);
  add_topology_keys(world, cluster);
  return cluster;
}

/// Each demand is new to the placer, so selectors keep appearing after the workers that they match.
class RulesGame {
 public:
  RulesGame(std::uint64_t seed, const char* policy, bool has_network)
      : world(seed),
        cluster(keyed_cluster(world, has_network)),
        placer(cluster, {find_policy(policy)}) {}

  Request request(int most_rules) {
    Request request = world.below(2) == 0 ? world.request() : Request{1, kWholeGpu};
    add_terms(world, cluster, request, most_rules);
    add_leanings(world, request);
    return request;
  }

  /// A job ends, or is marked as terminating, or one is found running with no regard to any rule.
  void churn() {
    const int action = world.below(6);
    if (action == 0) {
      const Demand demand = Demand::of(1, {.rules = random_terms(world, cluster, world.below(2))});
      const auto node = static_cast<NodeId>(world.below(cluster.nodes.size()));
      placer.observe(next_id(), placer.enrol(demand), {{node}});
      jobs[next_id()] = demand;
    }
    if (action == 0 || action > 3 || jobs.empty()) return;
    auto& [id, demand] = *std::next(jobs.begin(), world.below(jobs.size()));
    if (action > 1) {
      placer.release(id);
      jobs.erase(JobId(id));
    } else if (placer.placement(id).size() == 1) {
      Rules rules = *demand.roles[0].request.rules;
      rules.identity.terminating = true;
      placer.restate(id, 0, demand.roles[0].request.rules = Shared(rules));
    }
  }

  /// Checks the seats, if there are any.
  bool place(const Demand& demand) {
    PlainRules before = rules();
    const DemandId id = placer.enrol(demand);
    const bool fits = placer.fits(id, {});
    RC_ASSERT(placer.blocker(id).reason.empty() == (fits && placer.can_fit(id)));
    const JobId job = next_id();
    const bool is_placed = placer.try_place(job, id);
    RC_ASSERT(is_placed == fits || (is_placed && demand.roles.size() > 1));
    if (!is_placed) return false;
    jobs[last = job] = demand;
    RC_ASSERT(before.admits_all(plain_workers(demand, placer.placement(job))));
    RC_ASSERT(is_as_close(cluster, demand, placer.placement(job), &Closeness::require));
    RC_ASSERT(std::ranges::none_of(nodes(), &PlainNode::is_overcommitted));
    return true;
  }

  PlainRules rules(std::span<const JobId> without = {}) const {
    PlainRules rules{&cluster};
    for (const auto& [id, demand] : jobs) {
      if (std::ranges::count(without, id) == 0)
        rules.add(plain_workers(demand, placer.placement(id)));
    }
    return rules;
  }

  std::vector<PlainNode> nodes(std::span<const JobId> without = {}) const {
    std::vector<PlainNode> nodes = plain_nodes(cluster);
    for (const auto& [id, demand] : jobs) {
      if (std::ranges::count(without, id) > 0) continue;
      for (const Seat& seat : placer.placement(id)) nodes[index_of(seat.node)].add(seat, -1);
    }
    return nodes;
  }

  /// Tries every way to seat so many such workers.
  bool has_room(const Request& request, int workers, std::span<const JobId> without = {}) const {
    std::vector<int> room;
    for (const PlainNode& node : nodes(without)) room.push_back(plain_room(node, request, workers));
    PlainRules plain = rules(without);
    return search(plain, room, request, workers);
  }

  RandomWorld world;
  Cluster cluster;
  NodePlacer placer;
  std::map<JobId, Demand> jobs;
  JobId last{};

 private:
  JobId next_id() const {
    JobId id{};
    while (jobs.contains(id)) id = static_cast<JobId>(index_of(id) + 1);
    return id;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each worker.
  static bool search(PlainRules& plain, std::vector<int>& room, const Request& request, int left) {
    for (std::size_t i = 0; i < room.size() && left > 0; ++i) {
      const PlainWorker worker{static_cast<NodeId>(i), request};
      if (room[i] == 0 || !plain.admits(worker)) continue;
      --room[i];
      plain.seated.push_back(worker);
      if (search(plain, room, request, left - 1)) return true;
      plain.seated.pop_back();
      ++room[i];
    }
    return left == 0;
  }
};

const char* any_policy(std::uint64_t seed) {
  return RandomWorld(seed).pick({"berth", "berth", "binpack", "spread", "random"});
}

RC_GTEST_PROP(Rules, SendAWorkerToTheCheapestNodeThatAdmitsItAndThenTheBestLiked,
              (std::uint64_t seed)) {
  RulesGame game(seed, "binpack", false);
  const auto policy = find_policy("binpack")->make({game.placer.ledger(), {}});
  for (int step = 0; step < 80; ++step, game.churn()) {
    const Request request = game.request(3);
    const Ask& ask = *game.placer.crews(game.placer.enrol(Demand::of(1, request))).front().ask;
    const PlainRules rules = game.rules();
    std::optional<std::tuple<double, int, NodeId>> best;
    for (std::uint32_t i = 0; const PlainNode& plain : game.nodes()) {
      const NodeId node{i++};
      if (!plain.fits(request) || !rules.admits({node, request})) continue;
      const int dislike = -rules.liking({node, request});
      const double cost = policy->cost(game.placer.ledger().index().cohort_of(node), ask);
      best = std::min(best.value_or(std::tuple(cost, dislike, node)), {cost, dislike, node});
    }
    RC_ASSERT(game.place(Demand::of(1, request)) == best.has_value());
    if (best) RC_ASSERT(game.placer.placement(game.last)[0].node == std::get<NodeId>(*best));
  }
}

RC_GTEST_PROP(Rules, LetLikeWorkersWithOneRuleStartWheneverTheyCould, (std::uint64_t seed)) {
  RulesGame game(seed, any_policy(seed), seed % 2 == 0);
  for (int step = 0; step < 50; ++step, game.churn()) {
    const Request request = game.request(1);
    const int workers = game.world.pick({1, 2, 3});
    const bool could = game.has_room(request, workers);
    if (could) RC_ASSERT(game.placer.can_fit(game.placer.enrol(Demand::of(workers, request))));
    RC_ASSERT(game.place(Demand::of(workers, request)) == could);
  }
}

RC_GTEST_PROP(Rules, HoldForGangsOfAnyShape, (std::uint64_t seed)) {
  RulesGame game(seed, any_policy(seed), true);
  for (int step = 0; step < 60; ++step, game.churn()) {
    Demand demand{std::vector<Role>(game.world.pick({1, 2}))};
    for (Role& role : demand.roles) role = {game.world.pick({1, 1, 2}), game.request(2)};
    if (game.world.below(2) == 0) add_closeness(game.world, game.cluster, demand);
    game.place(demand);
  }
}

RC_GTEST_PROP(Rules, AreClearedForAWorkerWhereverItsRivalsSit, (std::uint64_t seed)) {
  RulesGame game(seed, any_policy(seed), seed % 2 == 0);
  for (int step = 0; step < 60; ++step, game.churn()) {
    game.place(Demand::of(game.world.pick({1, 1, 2}), game.request(1)));
    std::vector<JobId> priced;
    for (const auto& [id, demand] : game.jobs) {
      if (game.world.below(4) > 0) priced.push_back(id);
    }
    const Request request = game.request(2);
    const auto clearing =
        game.placer.find_clearing(game.placer.enrol(Demand::of(1, request)), {}, [&](JobId id) {
          const auto price = static_cast<double>(1 + index_of(id) % 3);
          return std::ranges::count(priced, id) > 0 ? std::optional(price) : std::nullopt;
        });
    if (request.rules->affinity.empty() && request.rules->spreads.empty()) {
      RC_ASSERT(clearing.has_value() == game.has_room(request, 1, priced));
    }
    if (!clearing) continue;
    RC_ASSERT(game.has_room(request, 1, clearing->leavers));
    for (const JobId id : clearing->leavers) RC_ASSERT(std::ranges::count(priced, id) == 1);
  }
}

}  // namespace
}  // namespace berth
