#include "berth/sim/reshape.hpp"

#include "formats/reading.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr std::string_view kJobs = "name,submit,duration,gpus\na,10,5,1\nb,20,5,1\nc,40,5,1";

TEST(Window, HoldsItsStartButNotItsEnd) {
  Inputs inputs = parse_inputs("1x8", kJobs);
  cut_window(inputs.jobs, 20s, 40s);
  EXPECT_THAT(jobs_in(inputs), ElementsAre("b at 20000 for 5000: 1 GPU"));
}

TEST(Load, DividesTheGapsAndLeavesTheDurations) {
  Inputs inputs = parse_inputs("1x8", kJobs);
  scale_load(inputs.jobs, 4);
  EXPECT_THAT(jobs_in(inputs),
              ElementsAre("a at 10000 for 5000: 1 GPU", "b at 12500 for 5000: 1 GPU",
                          "c at 17500 for 5000: 1 GPU"));
}

TEST(Load, CountsElasticWorkersAndJobsThatNeverEnd) {
  const auto load = [](std::string_view jobs) {
    const Inputs inputs = parse_inputs("1x8", jobs);
    return offered_load(inputs.cluster, inputs.jobs);
  };
  EXPECT_EQ(load("submit,duration,gpus,workers,min_workers\n0,,2,,\n100,50,1,4,1"), 0.5);
  EXPECT_EQ(load("duration,gpus\n5,1\n5,1"), std::nullopt);
}

}  // namespace
}  // namespace berth
