#include "berth/sim/generate.hpp"

#include <map>

#include <gmock/gmock.h>

#include "berth/model/named.hpp"
#include "berth/sim/reshape.hpp"
#include "berth/sim/simulation.hpp"

namespace berth {
namespace {

using testing::DoubleNear;
using testing::Pair;

class MixedWeek : public testing::Test {
 protected:
  Cluster cluster = l40s_cluster();
  Workload week = generate_workload(cluster, 1, *find_named(mixes(), "mixed"));
};

TEST_F(MixedWeek, HasTheLoadAndTheSharesThatTheManualGives) {
  EXPECT_NEAR(offered_load(cluster, week).value_or(0), 0.9, 0.05);
  const std::vector<Share> volumes = gpu_volumes(cluster, week);
  std::map<std::string, double> shares;
  double total = 0;
  for (const TraceJob& job : week.jobs) {
    const double used = in_gpus(volumes[job.demand]) * in_seconds(job.duration.value_or(Time{}));
    shares[week.queues[job.queue].name] += used;
    total += used;
  }
  for (auto& [queue, share] : shares) share /= total;
  EXPECT_THAT(shares, testing::ElementsAre(Pair("data", DoubleNear(0.05, 0.03)),
                                           Pair("inference", DoubleNear(0.25, 0.03)),
                                           Pair("notebooks", DoubleNear(0.10, 0.03)),
                                           Pair("training", DoubleNear(0.60, 0.03))));
}

TEST_F(MixedWeek, GivesSomeJobsATimeLimitThatTheyKeep) {
  std::size_t limited = 0;
  for (const TraceJob& job : week.jobs) {
    if (!job.time_limit) continue;
    ++limited;
    ASSERT_GE(job.time_limit, job.duration) << job.name;
  }
  EXPECT_GT(limited, week.jobs.size() / 4);
  EXPECT_LT(limited, week.jobs.size() / 2);
}

TEST_F(MixedWeek, LeavesFewNodesFreeWhenSpread) {
  const auto free_nodes = [&](std::string_view policy) {
    return simulate(cluster, week,
                    {.policy = find_policy(policy), .order = find_named(orders(), "skip")})
        .free_nodes;
  };
  EXPECT_GT(free_nodes("binpack"), 5 * free_nodes("spread"));
}

}  // namespace
}  // namespace berth
