// What a live driver's first pass costs, and how well it packs, when nodes differ by a few KiB of
// memory: building the engine, hosting other schedulers' jobs, and starting 3,000 of its own.

#include <ctime>
#include <string>

#include <fmt/format.h>

#include "support/crowd.hpp"

namespace berth {
namespace {

struct Setting {
  std::uint32_t nodes = 0;
  std::uint32_t foreign_jobs = 0;
  /// How many sizes they come in.
  std::uint32_t sizes = 1;
  bool has_racks = false;
};

void measure(const Setting& setting, bool is_uneven) {
  constexpr std::size_t kNodesInRack = 20;
  Cluster cluster = crowd_cluster(setting.nodes, is_uneven);
  if (setting.has_racks) cluster.tiers = {{"rack"}};
  for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
    cluster.nodes[i].labels = {{"rack", std::to_string(i / kNodesInRack)}};
  }

  const std::clock_t start = std::clock();
  NodePlacer placer(cluster, {});
  Scheduler scheduler(placer, {});
  RandomWorld world(1);
  for (std::uint32_t job = 0; job < setting.foreign_jobs; ++job) {
    const int size = 1 + world.below(setting.sizes);
    const Rules rules{{"system", {{"name", std::to_string(job)}}}};
    const Resources asked{size * Millicores{10}, size * (16 * kMebibyte), {Count{1}}};
    const DemandId demand =
        placer.enrol(Demand::of(1, {.resources = asked, .rules = Shared(rules)}));
    placer.observe(JobId{job}, demand, {{NodeId{job % setting.nodes}}});
    scheduler.host(JobId{job}, demand);
  }
  const std::clock_t hosted = std::clock();
  const int started = start_crowd(placer, scheduler, JobId{setting.foreign_jobs});
  const auto seconds = [](std::clock_t span) { return static_cast<double>(span) / CLOCKS_PER_SEC; };
  fmt::print("{:>5} {:>6} {:>7} {:>5} {:>5} {:>7.3f} {:>7.3f} {:>7} {:>5}\n", setting.nodes,
             is_uneven, setting.foreign_jobs, setting.sizes, setting.has_racks,
             seconds(hosted - start), seconds(std::clock() - hosted), started, free_nodes(placer));
}

}  // namespace
}  // namespace berth

int main() {
  using berth::Setting;
  fmt::print("nodes uneven foreign sizes racks  host s start s started  free\n");
  for (const Setting& setting :
       {Setting{1000}, Setting{1000, 0, 1, true}, Setting{5000, 50'000}, Setting{5000, 50'000, 100},
        Setting{5000, 50'000, 1, true}, Setting{5000, 50'000, 100, true}}) {
    for (const bool is_uneven : {false, true}) berth::measure(setting, is_uneven);
  }
}
