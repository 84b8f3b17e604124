#include "berth/model/demand.hpp"

#include <gtest/gtest.h>

#include "berth/model/text.hpp"

namespace berth {
namespace {

Share share_on(Bytes device, Bytes asked, Share share = {}) {
  return Request{.gpus = 1, .share = share, .gpu_memory = asked}.share_of(device).value_or(
      Share{-1});
}

TEST(GpuMemory, ExactFitsFitAndOneMoreMebibyteDoesNot) {
  for (const int parts : {3, 6, 7, 11, 48}) {
    const Bytes device = parts * (4 * kGibibyte);
    const Share filled = parts * share_on(device, 4 * kGibibyte);
    EXPECT_LE(filled, kWholeGpu) << parts;
    EXPECT_GT(filled + share_on(device, kMebibyte), kWholeGpu) << parts;
  }
}

TEST(GpuMemory, EnlargesAShareAndNeverShrinksIt) {
  constexpr Share kHalf{kWholeGpu.count / 2};
  EXPECT_EQ(share_on(16 * kGibibyte, 12 * kGibibyte, kHalf).count, 750'000'000);
  EXPECT_EQ(share_on(80 * kGibibyte, 12 * kGibibyte, kHalf), kHalf);
}

TEST(GpuMemory, RulesOutDevicesThatAreSmallerOrCannotBeSized) {
  EXPECT_EQ(share_on(16 * kGibibyte, 17 * kGibibyte, kWholeGpu).count, -1);
  EXPECT_EQ(share_on({}, kGibibyte).count, -1);
  EXPECT_EQ(share_on({}, kGibibyte, kWholeGpu), kWholeGpu);
}

TEST(Constraint, NeedsOneModelAndEveryLabel) {
  const Node node{.gpu_model = "A100", .labels = {{"pool", "x"}, {"zone", "a"}}};
  EXPECT_TRUE(Constraint{}.allows(node));
  EXPECT_TRUE((Constraint{{"a100", "h100"}, {{"zone", "a"}}}.allows(node)));
  EXPECT_FALSE((Constraint{{"A10"}}.allows(node)));
  EXPECT_FALSE((Constraint{{}, {{"pool", "x"}, {"zone", "b"}}}.allows(node)));
}

TEST(Describe, NamesAllThatADemandAsksFor) {
  const Request request{.gpus = 8,
                        .share = kWholeGpu,
                        .resources = {Millicores{3500}, 512 * kMebibyte, {Count{2}}},
                        .constraint = {{"A100", "H100"}, {{"zone", "a"}}}};
  EXPECT_EQ(describe(Demand::of(4, request), {.resource_names = {"rdma"}}),
            "4 workers of 8 GPUs (A100 or H100), 3.5 CPUs, 512Mi memory, 2 rdma, label zone=a");
}

}  // namespace
}  // namespace berth
