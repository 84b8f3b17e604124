// A small machine is drawn as a table of its links, and a large one as a strip for each group of
// well-linked GPUs.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/chosen.hpp"

namespace berth {
namespace {

// With these, a line fits in 80 columns.
constexpr std::size_t kLargestTable = 10;
constexpr std::size_t kCellWidth = 7;
constexpr std::size_t kListWidth = 18;
constexpr std::size_t kStripWidth = 36;
constexpr std::size_t kMostStrips = 10;
/// Of strips, which wrap. Three more lines stand around them.
constexpr std::size_t kMostLines = 13;

constexpr char kChosen = '#';
constexpr char kFree = '.';
constexpr char kNotFree = 'x';
constexpr char kPartlyFree = ':';
constexpr std::string_view kKey = "# chosen   . free   x not free";

/// By GPU.
std::string marks_of(const Chosen& chosen) {
  std::string marks;
  for (const std::string& obstacle : chosen.obstacles) marks += obstacle.empty() ? kFree : kNotFree;
  for (const auto gpu : chosen.choice.ring.gpus) marks[gpu] = kChosen;
  return marks;
}

/// "NV2" or "PIX"; or in GB/s, if that is all that is known.
std::string label_of(const Link& link) {
  std::string label = name_of(link);
  if (link.path == Path::kUnstated) {
    label = link.bandwidth < 10 ? fmt::format("{:.2g}", link.bandwidth)
                                : fmt::format("{:.0f}", link.bandwidth);
  }
  if (label.size() > kCellWidth - 2) label.replace(kCellWidth - 3, std::string::npos, "~");
  return label;
}

std::string draw_table(const Chosen& chosen) {
  const std::string marks = marks_of(chosen);
  const std::size_t gpus = marks.size();
  const GpuList& ring = chosen.choice.ring.gpus;
  std::vector<std::size_t> next(gpus, gpus);
  for (std::size_t i = 0; i < ring.size(); ++i) next[ring[i]] = ring[(i + 1) % ring.size()];

  std::string text;
  const auto add_row = [&](std::string row, const auto& cell) {
    for (std::size_t gpu = 0; gpu < gpus; ++gpu)
      row += fmt::format("{:<{}}", cell(gpu), kCellWidth);
    absl::StripTrailingAsciiWhitespace(&row);
    text += row + '\n';
  };
  add_row("       ", [](std::size_t gpu) { return fmt::format(" {}", gpu); });
  for (std::size_t a = 0; a < gpus; ++a) {
    add_row(fmt::format("  {} {}  ", marks[a], a), [&](std::size_t b) {
      if (a == b) return std::string(" -");
      const std::string label = label_of(chosen.links.link(a, b));
      return next[a] == b || next[b] == a ? '[' + label + ']' : ' ' + label;
    });
  }
  return fmt::format("{}  {}{}\n", text, kKey, ring.size() > 1 ? "   [ ] a hop of the ring" : "");
}

/// What a link needs to be nearer, as a ratio, to the machine's fastest than to its slowest.
double least_strong(const LinkGraph& graph) {
  double slowest = std::numeric_limits<double>::max();
  double fastest = 0;
  for (const Link& link : graph.links) {
    if (link.bandwidth > 0) slowest = std::min(slowest, link.bandwidth);
    fastest = std::max(fastest, link.bandwidth);
  }
  return std::min(fastest, std::sqrt(slowest * fastest));
}

/// GPUs that strong links join, if not each to each.
struct Group {
  GpuList gpus{};
  Link best{};
};

std::vector<Group> groups_of(const LinkGraph& graph) {
  const double strong = least_strong(graph);
  std::vector<Group> groups;
  std::vector<char> grouped(graph.gpus);
  for (int first = 0; first < graph.gpus; ++first) {
    if (std::exchange(grouped[first], 1) != 0) continue;
    Group& group = groups.emplace_back(Group{GpuList(1, first)});
    for (std::size_t reached = 0; reached < group.gpus.size(); ++reached) {
      for (int gpu = first + 1; gpu < graph.gpus; ++gpu) {
        const Link& link = graph.link(group.gpus[reached], gpu);
        if (link.bandwidth < strong) continue;
        if (link.bandwidth > group.best.bandwidth) group.best = link;
        if (std::exchange(grouped[gpu], 1) == 0) group.gpus.push_back(gpu);
      }
    }
    std::ranges::sort(group.gpus);
  }
  return groups;
}

/// A mark that stands for several GPUs is that of a chosen one, if there is any.
std::string strip_of(const Group& group, const std::string& marks, std::size_t per_mark) {
  std::string strip;
  for (std::size_t i = 0; i < group.gpus.size(); ++i) {
    const char mark = marks[group.gpus[i]];
    if (i % per_mark == 0) strip += mark;
    char& shown = strip.back();
    if (shown != mark) shown = shown == kChosen || mark == kChosen ? kChosen : kPartlyFree;
  }
  return strip;
}

std::size_t lines_for(const std::vector<Group>& groups, std::size_t per_mark) {
  std::size_t lines = 0;
  for (const Group& group : groups) lines += 1 + (group.gpus.size() - 1) / (kStripWidth * per_mark);
  return lines;
}

std::string draw_groups(const Chosen& chosen) {
  const std::string marks = marks_of(chosen);
  std::vector<Group> groups = groups_of(chosen.links);
  const std::size_t hidden = groups.size() - std::min(groups.size(), kMostStrips);
  if (hidden > 0) {
    std::ranges::stable_partition(groups, [&](const Group& group) {
      return std::ranges::any_of(group.gpus, [&](auto gpu) { return marks[gpu] == kChosen; });
    });
    groups.resize(kMostStrips);
  }
  std::size_t per_mark = 1;
  while (lines_for(groups, per_mark) > kMostLines) ++per_mark;

  std::string text = fmt::format("  {:<{}}  best link\n", "linked GPUs", kListWidth);
  for (const Group& group : groups) {
    std::string start = fmt::format("  {:<{}}  {:<9}  ", list_gpus(group.gpus, kListWidth),
                                    kListWidth, group.gpus.size() > 1 ? label_of(group.best) : "-");
    const std::string strip = strip_of(group, marks, per_mark);
    for (std::size_t at = 0; at < strip.size(); at += kStripWidth) {
      text += start + strip.substr(at, kStripWidth) + '\n';
      start.assign(start.size(), ' ');
    }
  }
  if (hidden > 0)
    text += fmt::format("  and {}\n", counted(static_cast<int>(hidden), "more group"));
  return fmt::format(
      "{}  {}{}\n", text, kKey,
      per_mark > 1 ? fmt::format("   {} partly free   {} GPUs to a mark", kPartlyFree, per_mark)
                   : "");
}

}  // namespace

std::string draw_links(const Chosen& chosen) {
  return chosen.obstacles.size() <= kLargestTable ? draw_table(chosen) : draw_groups(chosen);
}

}  // namespace berth
