#include "berth/inspect/findings.hpp"

#include <map>
#include <numeric>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "berth/placement/node_placer.hpp"
#include "support/random_world.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using State = Findings::Wait::State;

Request whole(int gpus, int cpus = 0) { return {gpus, kWholeGpu, {}, {cpus * kCore}}; }

/// A snapshot, and beside it each node's use kept the obvious way.
class Scene {
 public:
  explicit Scene(Cluster cluster)
      : snapshot{.cluster = std::move(cluster), .schedulers = {{"some"}}},
        nodes(plain_nodes(snapshot.cluster)) {}
  explicit Scene(int count)
      : Scene(Cluster{std::vector(count, Node{.gpus = 8, .capacity = {64 * kCore, {}, {Count{}}}}),
                      {"rdma"}}) {}

  Snapshot::Job& wait(const Request& request) {
    snapshot.demands.push_back(Demand::of(1, request));
    return snapshot.jobs.emplace_back(Snapshot::Job{.demand = snapshot.jobs.size()});
  }

  Snapshot::Job& run(std::size_t node, const Request& request) {
    const GpuList gpus = take(nodes[node], request);
    Snapshot::Job& job = wait(request);
    job.workers = {{static_cast<NodeId>(node), {gpus.begin(), gpus.end()}}};
    job.comes_back = true;
    return job;
  }

  /// On the first GPUs that will do.
  static GpuList take(PlainNode& node, const Request& request) {
    const Ask ask{.resources = request.resources};
    Seat seat{.ask = &ask, .share = request.share_of(node.node->gpu_memory).value_or(Share{})};
    for (std::size_t gpu = 0; std::ssize(seat.gpus) < request.gpus; ++gpu) {
      if (node.gpus.at(gpu) >= seat.share) seat.gpus.push_back(gpu);
    }
    node.add(seat, -1);
    return seat.gpus;
  }

  const Request& request_of(std::size_t job) const {
    return snapshot.demands[job].roles[0].request;
  }

  Snapshot snapshot;
  std::vector<PlainNode> nodes;
};

void fill_at_random(Scene& scene, RandomWorld& world, bool with_shares) {
  const auto next = [&] {
    Request request = world.request();
    if (!with_shares && request.gpus > 0) request.share = kWholeGpu;
    return request;
  };
  for (int tries = world.below(80); tries > 0; --tries) {
    const Request request = next();
    const std::size_t node = world.below(scene.nodes.size());
    if (!scene.nodes[node].fits(request)) continue;
    Snapshot::Job& job = scene.run(node, request);
    job.comes_back = world.below(4) > 0;
    job.movable = job.comes_back && world.below(2) == 0;
  }
  for (int jobs = world.below(5); jobs > 0; --jobs) scene.wait(next());
  if (world.below(3) == 0) scene.snapshot.closed = {{NodeId{}, "cordoned"}};
}

RC_GTEST_PROP(Sizes, CountWhatAPlainFillStartsAndAccountForTheRest, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Scene scene(world.cluster());
  fill_at_random(scene, world, true);
  const Findings findings = inspect(scene.snapshot);

  Share free;
  for (const PlainNode& node : scene.nodes) {
    free = std::accumulate(node.gpus.begin(), node.gpus.end(), free);
  }
  RC_ASSERT(findings.all.free.count == free.count);
  for (const Findings::JobSize& size : findings.sizes) {
    const Request request{std::max(static_cast<int>(size.gpus / kWholeGpu), 1),
                          std::min(size.gpus, kWholeGpu),
                          {},
                          size.assumed};
    std::int64_t started = 0;
    for (std::size_t i = scene.snapshot.closed.size(); i < scene.nodes.size(); ++i) {
      for (PlainNode node = scene.nodes[i]; node.fits(request); ++started)
        Scene::take(node, request);
    }
    RC_ASSERT(size.could_start == started);
    const Share all = size.usable + size.closed + size.shares + size.pieces + size.short_of_cpu +
                      size.short_of_memory + size.short_of[0];
    RC_ASSERT(all.count == free.count);
  }
}

RC_GTEST_PROP(Waits, HaveRoomJustWhenSomeNodeHas, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Scene scene(world.cluster());
  fill_at_random(scene, world, true);
  for (const Findings::Wait& wait : inspect(scene.snapshot).waits) {
    const auto fits = [&](const PlainNode& node) {
      return node.fits(scene.request_of(wait.job.value_or(0)));
    };
    const bool has_room = wait.state == State::kHasRoom || wait.state == State::kOutrun;
    RC_ASSERT(has_room == std::ranges::any_of(scene.nodes, fits));
    RC_ASSERT((wait.state == State::kNever) ==
              std::ranges::none_of(plain_nodes(scene.snapshot.cluster), fits));
  }
}

/// Where each job that runs, or that a plan starts, ends up.
std::map<std::size_t, NodeId> homes_after(const Snapshot& snapshot, const Findings& findings) {
  std::map<std::size_t, NodeId> homes;
  for (std::size_t job = 0; job < snapshot.jobs.size(); ++job) {
    if (!snapshot.jobs[job].workers.empty()) homes[job] = snapshot.jobs[job].workers[0].node;
  }
  for (const Findings::Plan& plan : findings.plans) {
    for (const Findings::Move& move : plan.moves) {
      RC_ASSERT(snapshot.jobs[move.job].comes_back);
      RC_ASSERT(move.from[0] == snapshot.jobs[move.job].workers[0].node);
      RC_ASSERT(!findings.nodes[move.to[0]].is_closed);
      homes[move.job] = move.to[0];
    }
    if (plan.wait) homes[findings.waits[plan.wait.value_or(0)].job.value_or(0)] = plan.site[0];
  }
  return homes;
}

RC_GTEST_PROP(Plans, CanBeCarriedOut, (std::uint64_t seed)) {
  RandomWorld world(seed);
  Scene scene(world.cluster());
  fill_at_random(scene, world, false);
  if (world.below(2) == 0) scene.wait(whole(world.pick({4, 8})));
  const Findings findings = inspect(scene.snapshot);
  RC_TAG(findings.plans.empty());

  std::vector<PlainNode> after = plain_nodes(scene.snapshot.cluster);
  for (const auto& [job, node] : homes_after(scene.snapshot, findings)) {
    RC_ASSERT(after[index_of(node)].fits(scene.request_of(job)));
    Scene::take(after[index_of(node)], scene.request_of(job));
  }
  for (const Findings::Plan& plan : findings.plans) {
    const PlainNode& site = after[index_of(plan.site[0])];
    RC_ASSERT(plan.wait || std::ranges::count(site.gpus, kWholeGpu) == site.node->gpus);
  }
}

/// Three nodes hold 4+2+1, 4+2 and 4+2+1, and a job of 4 waits with 4 GPUs idle.
void scatter_four(Scene& scene) {
  for (const int node : {0, 1, 2}) {
    for (const int gpus : {4, 2, 1}) {
      if (node != 1 || gpus != 1) scene.run(node, whole(gpus));
    }
  }
  scene.wait(whole(4));
}

TEST(Plans, GatherFourIdleGpusForAJobOfFour) {
  Scene scene(3);
  scatter_four(scene);
  const Findings findings = inspect(scene.snapshot);
  EXPECT_EQ(findings.waits.at(0).state, State::kNoRoom);
  EXPECT_EQ(findings.sizes.at(2).pieces, 4 * kWholeGpu);
  ASSERT_EQ(findings.plans.size(), 1);
  EXPECT_EQ(findings.plans[0].moves.size(), 2);
  EXPECT_EQ(findings.helped, 4 * kWholeGpu);
  EXPECT_THAT(findings.frames.at(1), testing::Each(10));
}

TEST(Plans, SayWhyThereAreNone) {
  Scene scene(3);
  scatter_four(scene);
  for (Snapshot::Job& job : scene.snapshot.jobs) job.comes_back = false;
  scene.wait(whole(8));
  const Findings findings = inspect(scene.snapshot);
  EXPECT_THAT(findings.plans, IsEmpty());
  EXPECT_EQ(findings.waits.at(0).why_no_moves, "no running job can be moved");
  EXPECT_EQ(findings.waits.at(1).why_no_moves, "too little is free in all");
}

TEST(Plans, WouldRatherMoveMoreOfThoseThatHaveAgreed) {
  Scene scene(2);
  scene.run(0, whole(1));
  scene.run(1, whole(1)).movable = true;
  scene.run(1, whole(2)).movable = true;
  scene.wait(whole(8));
  const Findings findings = inspect(scene.snapshot);
  EXPECT_THAT(findings.plans.at(0).site, ElementsAre(NodeId{1}));
}

TEST(Waits, GiveRoomToTheFirstInLine) {
  Scene scene(1);
  scene.wait(whole(8));
  scene.wait(whole(8)).priority = 1;
  const Findings findings = inspect(scene.snapshot);
  EXPECT_EQ(findings.waits.at(0).job, 1);
  EXPECT_EQ(findings.waits.at(0).state, State::kHasRoom);
  EXPECT_EQ(findings.waits.at(1).state, State::kOutrun);
  EXPECT_EQ(findings.startable, 8 * kWholeGpu);
}

TEST(Sizes, PutEachFreeGpuDownToItsCause) {
  Scene scene(3);
  scene.run(0, whole(1, 30));
  scene.run(1, {1, Share{250'000'000}});
  scene.snapshot.closed = {{NodeId{2}, "cordoned"}};
  const Findings findings = inspect(scene.snapshot);
  const Findings::JobSize& two = findings.sizes.at(2);
  EXPECT_EQ(two.assumed.cpu, 30 * kCore);
  EXPECT_EQ(two.could_start, 3);
  EXPECT_EQ(two.short_of_cpu, 6 * kWholeGpu);
  EXPECT_EQ(two.pieces, 2 * kWholeGpu);
  EXPECT_EQ(two.shares, Share{750'000'000});
  EXPECT_EQ(two.closed, 8 * kWholeGpu);
}

/// The policy fills the nodes to 60%. Then, if `churns`, jobs come and go for long; and at last a
/// third of them end.
Findings::Packing packing_under(std::string_view policy, int count, bool churns,
                                std::uint64_t seed) {
  Scene scene(count);
  NodePlacer placer(scene.snapshot.cluster, {find_policy(policy)});
  RandomWorld world(seed);
  std::map<int, DemandId> demands;
  for (const int gpus : {1, 2, 4, 8})
    demands[gpus] = placer.enrol(Demand::of(1, whole(gpus, 4 * gpus)));
  std::vector<JobId> running;
  const auto end_one = [&] {
    const auto one = running.begin() + world.below(running.size());
    placer.release(*one);
    running.erase(one);
  };
  for (int job = 0; job < count * (churns ? 30 : 4); ++job) {
    if (placer.ledger().allocated_gpu() > count * 48 / 10 * kWholeGpu) {
      if (!churns) break;
      end_one();
    }
    const DemandId demand = demands[world.pick({1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 8})];
    if (placer.try_place(static_cast<JobId>(job), demand))
      running.push_back(static_cast<JobId>(job));
  }
  for (std::size_t ends = running.size() / 3; ends > 0; --ends) end_one();
  for (const JobId id : running) {
    const Seat& seat = placer.placement(id).front();
    const auto gpus = static_cast<int>(seat.gpus.size());
    scene.run(index_of(seat.node), whole(gpus, 4 * gpus)).started =
        std::chrono::seconds(index_of(id));
  }
  return inspect(scene.snapshot).packing;
}

TEST(Packing, TellsASpreadingSchedulerFromJobsThatEnded) {
  for (const int nodes : {24, 200}) {
    for (const bool churns : {false, true}) {
      SCOPED_TRACE(testing::Message() << nodes << " nodes, churn " << churns);
      EXPECT_THAT(packing_under("spread", nodes, churns, 1).spreaders, ElementsAre(0));
      const Findings::Packing packed = packing_under("binpack", nodes, churns, 1);
      EXPECT_TRUE(packed.nodes_are_loose);
      EXPECT_THAT(packed.spreaders, IsEmpty());
    }
  }
}

TEST(Packing, DoesNotBlameASchedulerForWhatJobsAsk) {
  const Shared<Rules> apart(Rules{.ports = {{80}}});
  for (const Request& request :
       {whole(1, 40), whole(5), Request{1, kWholeGpu, {}, {}, {}, apart}}) {
    Scene scene(4);
    for (const int node : {0, 1, 2, 3}) scene.run(node, request);
    EXPECT_EQ(inspect(scene.snapshot).packing.free_nodes, 0);
  }
  Scene scene(4);
  for (const int node : {0, 1, 2, 3}) scene.run(node, whole(1));
  EXPECT_EQ(inspect(scene.snapshot).packing.free_nodes, 3);
}

}  // namespace
}  // namespace berth
