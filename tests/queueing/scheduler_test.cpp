#include "berth/queueing/scheduler.hpp"

#include <stdexcept>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "berth/model/named.hpp"
#include "berth/placement/node_placer.hpp"
#include "support/random_world.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The definition of both orders: try every waiting job in turn.
std::vector<JobId> plain_pass(std::vector<Ticket>& waiting, Placer& placer, bool skips) {
  std::ranges::stable_sort(waiting, std::greater{}, &Ticket::priority);
  std::vector<JobId> started;
  for (auto ticket = waiting.begin(); ticket != waiting.end();) {
    if (placer.try_place(ticket->job, ticket->demand)) {
      started.push_back(ticket->job);
      ticket = waiting.erase(ticket);
    } else if (skips) {
      ++ticket;
    } else {
      break;
    }
  }
  return started;
}

RC_GTEST_PROP(Orders, StartWhatAPassOverEveryWaitingJobStarts, (std::uint64_t seed)) {
  RandomWorld world(seed);
  const Cluster cluster = world.cluster();
  const OrderInfo& order = *find_named(orders(), seed % 2 == 0 ? "skip" : "fifo");
  NodePlacer placer(cluster, {find_policy("binpack")});
  NodePlacer twin(cluster, {find_policy("binpack")});
  Scheduler scheduler(placer, {&order});
  std::vector<DemandId> demands;
  for (int i = 0; i < 25; ++i) {
    const Demand demand = Demand::of(world.pick({1, 1, 1, 3}), world.request());
    demands.push_back(placer.enrol(demand));
    twin.enrol(demand);
  }

  std::vector<Ticket> waiting;
  std::vector<JobId> running;
  for (int step = 0; step < 400; ++step) {
    const int action = world.below(10);
    if (action < 3 && !running.empty()) {
      std::swap(running[world.below(running.size())], running.back());
      scheduler.end(running.back());
      twin.release(running.back());
      running.pop_back();
    } else if (action == 3 && !waiting.empty()) {
      const auto withdrawn = waiting.begin() + world.below(waiting.size());
      scheduler.end(withdrawn->job);
      waiting.erase(withdrawn);
    } else if (action < 8) {
      const Ticket ticket{false, world.pick({0, 0, 0, 5, -1}), 0, JobId(step),
                          demands[world.below(demands.size())]};
      if (scheduler.submit(ticket.job, {ticket.demand, ticket.priority})) waiting.push_back(ticket);
    } else {
      const std::vector<JobId> expected = plain_pass(waiting, twin, order.name == "skip");
      RC_ASSERT(std::ranges::equal(scheduler.decide(), expected, {}, &Decision::job));
      for (const JobId job : expected) scheduler.confirm(running.emplace_back(job));
    }
  }
}

class Protocol : public testing::Test {
 protected:
  static constexpr JobId kA{0};
  static constexpr JobId kB{1};

  DemandId gpus(int count) {
    return placer.enrol(Demand::of(1, {.gpus = count, .share = kWholeGpu}));
  }
  std::vector<JobId> decide() {
    std::vector<JobId> jobs;
    for (const Decision& decision : scheduler.decide()) jobs.push_back(decision.job);
    return jobs;
  }

  Cluster cluster{{{.name = "n", .gpus = 2}}};
  NodePlacer placer{cluster, {}};
  Scheduler scheduler{placer, {}};
};

TEST_F(Protocol, AProposalHoldsItsRoomAndARejectedJobKeepsItsTurn) {
  const DemandId all = gpus(2);
  ASSERT_TRUE(scheduler.submit(kA, {all}));
  ASSERT_TRUE(scheduler.submit(kB, {all}));
  EXPECT_THAT(decide(), ElementsAre(kA));
  EXPECT_THAT(decide(), IsEmpty());
  scheduler.reject(kA);
  EXPECT_EQ(placer.ledger().allocated_gpu(), Share{});
  scheduler.advance(Time{});
  EXPECT_THAT(decide(), ElementsAre(kA));
  scheduler.end(kA);
  EXPECT_THAT(decide(), ElementsAre(kB));
}

TEST_F(Protocol, ObservedUseCountsEvenAboveCapacity) {
  constexpr JobId kC{2};
  for (const JobId job : {kA, kB}) {
    placer.observe(job, gpus(2), {{.node = NodeId{0}, .gpus = {0, 1}}});
    scheduler.adopt(job, {gpus(2)}, Time{});
  }
  ASSERT_TRUE(scheduler.submit(kC, {gpus(1)}));
  scheduler.end(kA);
  EXPECT_THAT(decide(), IsEmpty());
  scheduler.end(kB);
  EXPECT_THAT(decide(), ElementsAre(kC));
}

TEST_F(Protocol, StepsOutOfTurnAreRefused) {
  ASSERT_TRUE(scheduler.submit(kA, {gpus(1)}));
  EXPECT_THROW(scheduler.confirm(kA), std::logic_error);
  EXPECT_THROW(static_cast<void>(scheduler.submit(kA, {gpus(1)})), std::logic_error);
}

TEST_F(Protocol, WaitingIsToldApartFromNever) {
  const DemandId too_big = gpus(3);
  EXPECT_FALSE(scheduler.submit(kA, {too_big}));
  EXPECT_TRUE(placer.blocker(too_big).never);

  const DemandId all = gpus(2);
  ASSERT_TRUE(scheduler.submit(kA, {all}));
  EXPECT_EQ(placer.blocker(all).reason, "");
  decide();
  EXPECT_FALSE(placer.blocker(all).never);
  EXPECT_EQ(placer.blocker(all).reason, "1 node short of GPU");
}

}  // namespace
}  // namespace berth
