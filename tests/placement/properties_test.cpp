// Random operations on the ledger and the placer, held to a plain model.

#include <optional>
#include <set>
#include <utility>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "berth/placement/node_placer.hpp"
#include "support/random_network.hpp"

namespace berth {
namespace {

constexpr int kSteps = 150;

bool agrees(const Ledger& ledger, const std::vector<PlainNode>& plain) {
  Share allocated;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const auto node = static_cast<NodeId>(i);
    const Cohort& cohort = ledger.index().cohort_of(node);
    Share free;
    for (const Share gpu : plain[i].gpus) free += gpu;
    allocated += plain[i].node->gpus * kWholeGpu - free;
    if (plain[i].is_overcommitted() || !std::ranges::equal(ledger.free_gpus(node), plain[i].gpus) ||
        cohort.state.free != plain[i].left || cohort.state.free_gpu() != free ||
        !cohort.nodes.contains(node)) {
      return false;
    }
  }
  return ledger.allocated_gpu() == allocated;
}

std::optional<Seat> first_seat(const PlainNode& node, NodeId id, const Request& request,
                               const Ask& ask) {
  if (!node.fits(request)) return std::nullopt;
  Seat seat{id, &ask, request.share_of(node.node->gpu_memory).value_or(Share{})};
  for (std::uint16_t gpu = 0; std::cmp_less(seat.gpus.size(), request.gpus); ++gpu) {
    if (node.gpus[gpu] >= seat.share) seat.gpus.push_back(gpu);
  }
  return seat;
}

RC_GTEST_PROP(Ledger, NoSequenceOfTakesReleasesAndRollbacksLeaks, (std::uint64_t seed)) {
  RandomWorld world(seed);
  const Cluster cluster = world.cluster();
  Ledger ledger(cluster);
  struct Model {
    std::vector<PlainNode> nodes;
    std::vector<Seat> seats{};
  } model{plain_nodes(cluster)};
  std::vector<std::pair<std::unique_ptr<Ledger::Transaction>, Model>> open;
  const auto close = [&](bool commit) {
    if (commit) {
      open.back().first->commit();
    } else {
      model = open.back().second;
    }
    open.pop_back();
  };

  for (int step = 0; step < kSteps; ++step) {
    const int action = world.below(10);
    if (action == 0) {
      open.emplace_back(std::make_unique<Ledger::Transaction>(ledger), model);
    } else if (action == 1 && !open.empty()) {
      close(world.below(2) == 0);
    } else if (action < 5 && !model.seats.empty()) {
      std::swap(model.seats[world.below(model.seats.size())], model.seats.back());
      ledger.give_back(model.seats.back());
      model.nodes[index_of(model.seats.back().node)].add(model.seats.back(), +1);
      model.seats.pop_back();
    } else {
      const Request request = world.request();
      const int node = world.below(cluster.nodes.size());
      const auto seat = first_seat(model.nodes[node], NodeId(node), request, ledger.ask(request));
      if (!seat) continue;
      ledger.take(model.seats.emplace_back(*seat));
      model.nodes[node].add(*seat, -1);
    }
    RC_ASSERT(agrees(ledger, model.nodes));
  }
  while (!open.empty()) close(false);
  for (const Seat& seat : model.seats) ledger.give_back(seat);
  RC_ASSERT(agrees(ledger, plain_nodes(cluster)));
  RC_ASSERT(ledger.index().cohort_count() == ledger.catalog().kinds().size());
}

/// Plays random jobs against a placer, and lets a test look at each placement before and after.
class Game {
 public:
  Game(std::uint64_t seed, const PolicyInfo& policy)
      : world(seed), cluster(world.cluster()), plain(plain_nodes(cluster)) {
    std::vector<PastDemand> history;
    demands.resize(12);
    for (Demand& demand : demands) {
      demand = Demand::of(1, world.request());
      if (policy.needs_history && world.below(2) == 0)
        history.push_back({&demand, 1 + world.below(5)});
    }
    placer = std::make_unique<NodePlacer>(cluster, NodePlacer::Options{&policy, history, seed});
  }

  void maybe_release() {
    if (running_.empty() || world.below(5) > 1) return;
    std::swap(running_[world.below(running_.size())], running_.back());
    for (const Seat& seat : placer->placement(running_.back()))
      plain[index_of(seat.node)].add(seat, +1);
    placer->release(running_.back());
    running_.pop_back();
  }

  /// Null if the job found no room.
  const Placement* place(DemandId demand) {
    const auto job = static_cast<JobId>(jobs_++);
    if (!placer->try_place(job, demand)) return nullptr;
    running_.push_back(job);
    for (const Seat& seat : placer->placement(job)) plain[index_of(seat.node)].add(seat, -1);
    return &placer->placement(job);
  }

  RandomWorld world;
  Cluster cluster;
  std::vector<PlainNode> plain;
  std::vector<Demand> demands;
  std::unique_ptr<NodePlacer> placer;

 private:
  std::vector<JobId> running_;
  int jobs_ = 0;
};

/// Makes the policy under test, and keeps hold of it.
struct Spy {
  static inline const PolicyInfo* wanted = nullptr;
  static inline Policy* made = nullptr;

  static PolicyInfo on(const PolicyInfo& policy) {
    wanted = &policy;
    return {.make = make, .needs_history = policy.needs_history};
  }
  static std::unique_ptr<Policy> make(const PolicyContext& context) {
    auto policy = wanted->make(context);
    made = policy.get();
    return policy;
  }
};

/// Costs every node afresh, as a cohort that no cache has seen.
std::optional<NodeId> scan(const Game& game, const Request& request, const Ask& ask) {
  static Stamp unseen = Stamp{1} << 62;
  std::optional<std::pair<double, NodeId>> best;
  for (std::size_t i = 0; i < game.plain.size(); ++i) {
    if (!game.plain[i].fits(request)) continue;
    const auto node = static_cast<NodeId>(i);
    const Cohort alone{CohortId{99}, ++unseen, game.placer->ledger().index().cohort_of(node).state};
    const std::pair offer(Spy::made->cost(alone, ask), node);
    best = std::min(best.value_or(offer), offer);
  }
  return best ? std::optional(best->second) : std::nullopt;
}

RC_GTEST_PROP(Index, ChoosesAsAScanOfAllNodesDoes, (std::uint64_t seed)) {
  for (const PolicyInfo& policy : policies()) {
    Game game(seed, Spy::on(policy));
    // With this many asks known, later ones are ranked through stand-ins.
    for (int i = 0; i < 1024 && seed % 2 == 0 && policy.name == "berth"; ++i) {
      game.placer->enrol(Demand::of(1, {.resources = {Millicores{i}}}));
    }
    for (int step = 0; step < kSteps; ++step) {
      game.maybe_release();
      const Demand& demand = game.demands[game.world.below(game.demands.size())];
      const DemandId id = game.placer->enrol(demand);
      if (!game.placer->can_fit(id)) continue;
      game.placer->expect(id);
      const bool has_room = game.placer->has_room(id, {});
      const auto expected = scan(game, demand.roles[0].request, *game.placer->crews(id)[0].ask);
      const Placement* placement = game.place(id);
      RC_ASSERT(has_room == expected.has_value() && has_room == (placement != nullptr));
      if (has_room && policy.name != "random") RC_ASSERT(bool{expected == placement->front().node});
      RC_ASSERT(agrees(game.placer->ledger(), game.plain));
    }
  }
}

bool serves(const Placement& placement, const Demand& demand, const Cluster& cluster) {
  std::size_t next = 0;
  for (const auto& [workers, request, elastic, groups] : demand.roles) {
    for (int worker = 0; worker < workers; ++worker) {
      const Seat& seat = placement.at(next++);
      if (!request.constraint.allows(cluster[seat.node]) ||
          seat.share != request.share_of(cluster[seat.node].gpu_memory) ||
          std::ssize(std::set(seat.gpus.begin(), seat.gpus.end())) != request.gpus) {
        return false;
      }
    }
  }
  return next == placement.size();
}

RC_GTEST_PROP(Gangs, StartWholeExactlyWhenTheyFitOrChangeNothing, (std::uint64_t seed)) {
  Game game(seed, policies()[seed % policies().size()]);
  for (int step = 0; step < kSteps; ++step) {
    game.maybe_release();
    Demand demand{{{1 + game.world.below(6), game.world.request()}}};
    if (game.world.below(3) == 0)
      demand.roles.push_back({1 + game.world.below(3), game.world.request()});
    const DemandId id = game.placer->enrol(demand);
    const bool can_fit = game.placer->can_fit(id);
    if (can_fit) game.placer->expect(id);
    const bool fits = has_room_within(game.cluster, game.plain, demand.roles[0], {});
    const Placement* placement = can_fit ? game.place(id) : nullptr;
    if (demand.roles.size() == 1) {
      RC_ASSERT(can_fit ==
                has_room_within(game.cluster, plain_nodes(game.cluster), demand.roles[0], {}));
      RC_ASSERT(fits == (placement != nullptr));
    }
    if (placement) {
      RC_ASSERT(serves(*placement, demand, game.cluster));
    } else {
      RC_ASSERT(!game.placer->blocker(id).reason.empty());
    }
    RC_ASSERT(agrees(game.placer->ledger(), game.plain));
  }
}

}  // namespace
}  // namespace berth
