// What can be told of a page without a browser; browser_test.py has the rest.

#include "berth/report/page.hpp"

#include <random>

#include <gmock/gmock.h>

#include "berth/report/gpu_map.hpp"
#include "berth/report/sections.hpp"
#include "report/comparison.hpp"

namespace berth {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Page, KeepsItsHeadingsTextAndTheLicenceOfItsCharts) {
  EXPECT_THAT(
      render({.title = "{{content}}", .finding = "<img> &amp;", .notes = {"\xFF<img>"}}),
      AllOf(HasSubstr("<title>{{content}}</title>"), HasSubstr("<h1>&lt;img> &amp;amp;</h1>"),
            Not(HasSubstr("<img>")), HasSubstr("Released under the MIT License")));
}

TEST(Page, IsTheSameForTheSameInput) {
  const auto page = [](std::uint64_t seed) {
    const Comparison comparison("9x4", kScattered,
                                {.policies = {find_policy("random"), find_policy("berth")},
                                 .seed = seed,
                                 .runs = 3,
                                 .records_timeline = true});
    return format_html(comparison.results(), {});
  };
  EXPECT_TRUE(page(1) == page(1));
  EXPECT_FALSE(page(1) == page(2));
}

TEST(Page, ShowsTheStepsFromTheBaselineToTheFirstPolicy) {
  const Comparison comparison("2x4", kScattered,
                              {.policies = {under("fifo", "spread"), under("skip", "binpack")}});
  const Block rows = placement_or_order(comparison.results()).blocks.at(0).at("rows");
  EXPECT_EQ(rows.at(0).at("name"), "binpack");
  EXPECT_EQ(rows.at(1).at("text"), "22.5 s");
  EXPECT_EQ(rows.at(2).at("text"), "42.5 s");
}

TEST(GpuMap, FitsInFiveMegabytesThoughNothingCompresses) {
  std::mt19937_64 random(1);
  Cluster cluster{.nodes = std::vector<Node>(100'000, {.gpus = 1})};
  for (Node& node : cluster.nodes) {
    for (int part = 0; part < 4; ++part) node.name += std::to_string(random());
  }
  std::vector<GpuFrame> frames(9, GpuFrame(cluster.nodes.size()));
  for (GpuFrame& frame : frames) std::ranges::generate(frame, [&] { return random() % 11; });
  const std::vector<MapView> views(16, {"policy", frames});
  const std::vector<double> moments{0, 1, 2, 3, 4, 5, 6, 7, 8};

  const Block map = gpu_map(cluster, views, moments, "seconds");
  EXPECT_LT(render({.sections = {{.blocks = {map}}}}).size(), 5'000'000);
  EXPECT_EQ(map.at("moments"), Block({0, 4, 8}));
}

}  // namespace
}  // namespace berth
