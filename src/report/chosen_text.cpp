#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/chosen.hpp"
#include "berth/report/table.hpp"

namespace berth {
namespace {

/// Enough for each GPU of the usual machine to have its own.
constexpr std::size_t kMostObstacles = 8;
constexpr std::size_t kObstacleListWidth = 32;

}  // namespace

std::string list_obstacles(std::span<const std::string> obstacles) {
  std::vector<std::pair<std::string_view, GpuList>> groups;
  int others = 0;
  for (std::size_t gpu = 0; gpu < obstacles.size(); ++gpu) {
    if (obstacles[gpu].empty()) continue;
    const auto group = std::ranges::find_if(
        groups, [&](const auto& known) { return known.first == obstacles[gpu]; });
    if (group != groups.end()) {
      group->second.push_back(gpu);
    } else if (groups.size() < kMostObstacles) {
      groups.emplace_back(obstacles[gpu], GpuList(1, gpu));
    } else {
      ++others;
    }
  }
  std::string text;
  for (const auto& [obstacle, gpus] : groups) {
    text += fmt::format("\n  {}: {}", name_gpus(gpus, kObstacleListWidth), obstacle);
  }
  if (others > 0) text += fmt::format("\n  and {}", counted(others, "other GPU"));
  return text;
}

std::string format_text(const Chosen& chosen) {
  const GpuList& gpus = chosen.choice.ring.gpus;
  std::string text = fmt::format(
      "{} of {}{}, by {} search of {} free:\n", name_gpus(gpus), label_for(chosen.links.name),
      gpus.size() > 2 ? ", in ring order" : "", chosen.choice.exact ? "an exact" : "a greedy",
      std::ranges::count(chosen.obstacles, ""));
  for (const std::string& reason : chosen.reasons) text += fmt::format("  {}\n", reason);
  if (chosen.links.gpus > 1) text += '\n' + draw_links(chosen);
  const std::string obstacles = list_obstacles(chosen.obstacles);
  if (!obstacles.empty()) text += fmt::format("\nNot free:{}\n", obstacles);
  return text;
}

}  // namespace berth
