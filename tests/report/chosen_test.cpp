#include "berth/report/chosen.hpp"

#include <algorithm>
#include <sstream>

#include <gmock/gmock.h>

namespace berth {
namespace {

/// Runs of `size` GPUs on NVLink, and the rest across sockets.
LinkGraph islands(int gpus, int size) {
  LinkGraph graph{.name = "islands", .gpus = gpus};
  for (int a = 0; a < gpus; ++a) {
    for (int b = 0; b < gpus; ++b) {
      const Link link = nominal_link(a / size == b / size ? Path::kNvLink : Path::kSys, 4);
      graph.links.push_back(a == b ? Link{} : link);
    }
  }
  return graph;
}

Chosen choosing(const LinkGraph& graph, const GpuList& ring) {
  return {.links = graph,
          .choice = {.ring = {.gpus = ring}},
          .reasons = {"a reason"},
          .obstacles = std::vector<std::string>(graph.gpus)};
}

TEST(Chosen, ASmallMachineIsATableWithTheRingMarked) {
  const LinkGraph graph = islands(6, 3);
  Chosen chosen = choosing(graph, {0, 1, 4, 3});
  chosen.obstacles[2] = "in use";
  EXPECT_EQ(format_text(chosen),
            R"(GPUs 0,1,4,3 of islands, in ring order, by an exact search of 5 free:
  a reason

        0      1      2      3      4      5
  # 0   -     [NV4]   NV4   [SYS]   SYS    SYS
  # 1  [NV4]   -      NV4    SYS   [SYS]   SYS
  x 2   NV4    NV4    -      SYS    SYS    SYS
  # 3  [SYS]   SYS    SYS    -     [NV4]   NV4
  # 4   SYS   [SYS]   SYS   [NV4]   -      NV4
  . 5   SYS    SYS    SYS    NV4    NV4    -
  # chosen   . free   x not free   [ ] a hop of the ring

Not free:
  GPU 2: in use
)");
}

TEST(Chosen, ALargeMachineIsAStripForEachGroup) {
  const LinkGraph graph = islands(17, 8);
  Chosen chosen = choosing(graph, {9, 10});
  chosen.obstacles[8] = "in use";
  EXPECT_EQ(draw_links(chosen), R"(  linked GPUs         best link
  0-7                 NV4        ........
  8-15                NV4        x##.....
  16                  -          .
  # chosen   . free   x not free
)");
}

TEST(Chosen, ALongStripWrapsAndHidesNoBusyGpu) {
  const LinkGraph rack = islands(72, 72);
  Chosen chosen = choosing(rack, {0});
  chosen.obstacles[37] = "in use";
  EXPECT_THAT(draw_links(chosen),
              testing::HasSubstr("#" + std::string(35, '.') + '\n' + std::string(33, ' ') + ".x."));

  const LinkGraph hall = islands(500, 500);
  Chosen crowded = choosing(hall, {0});
  crowded.obstacles[3] = crowded.obstacles[4] = crowded.obstacles[5] = "in use";
  EXPECT_THAT(draw_links(crowded), testing::HasSubstr("#:x."));
}

TEST(Chosen, ALongPathKeepsItsEnd) {
  LinkGraph graph = islands(1, 1);
  graph.name = "/home/" + std::string(50, 'a') + "/é.txt";
  EXPECT_THAT(format_text(choosing(graph, {0})),
              testing::StartsWith("GPU 0 of …" + std::string(33, 'a') + "/é.txt, by"));
}

TEST(Chosen, ThePictureStaysSmallAndShowsTheChoice) {
  for (const auto& [gpus, size] : {std::pair{10, 2}, {11, 1}, {72, 72}, {1024, 2}, {1024, 1024}}) {
    const LinkGraph graph = islands(gpus, size);
    const std::string picture = draw_links(choosing(graph, GpuList(1, gpus - 1)));
    EXPECT_LE(std::ranges::count(picture, '\n'), 16) << picture;
    EXPECT_EQ(std::ranges::count(picture, '#'), 2) << picture;  // One is the key's.
    std::istringstream lines(picture);
    for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 80U) << line;
  }
}

TEST(Chosen, ListsKeepTheirOrderAndTheirWidth) {
  const GpuList gpus{4, 5, 6, 7, 0, 1, 3, 2};
  EXPECT_EQ(list_gpus(gpus), "4-7,0,1,3,2");
  EXPECT_EQ(list_gpus(gpus, 10), "4-7,0,...");

  std::vector<std::string> obstacles;
  obstacles.reserve(100);
  for (int gpu = 0; gpu < 100; ++gpu) obstacles.push_back(std::to_string(gpu / 10));
  EXPECT_THAT(list_obstacles(obstacles), testing::EndsWith("GPUs 70-79: 7\n  and 20 other GPUs"));
}

}  // namespace
}  // namespace berth
