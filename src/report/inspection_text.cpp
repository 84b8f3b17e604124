#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/inspection_words.hpp"

namespace berth {
namespace {

constexpr std::size_t kScreenWidth = 100;
/// A scheduler's message can list every node.
constexpr std::size_t kLongestParagraph = 4 * kScreenWidth;
/// Beyond these, nodes that are alike share a row; and beyond those, each model has only its line.
constexpr std::int64_t kMostNodesNamed = 24;
constexpr std::size_t kMostModelsMapped = 3;
constexpr std::size_t kMostModelsListed = 8;
/// A larger node is drawn to scale.
constexpr int kWidestPicture = 16;
constexpr std::int64_t kLongestBar = 40;
/// No further job or plan is begun after so many lines on waits, or on moves.
constexpr std::ptrdiff_t kLinesOnWaits = 9;
constexpr std::ptrdiff_t kLinesOnMoves = 5;
constexpr std::size_t kMostMovesShown = 4;

std::string repeated(std::string_view glyph, std::int64_t times) {
  std::string text;
  for (std::int64_t i = 0; i < times; ++i) text += glyph;
  return text;
}

/// Folded to the screen's width.
std::string paragraph(std::string_view text, std::size_t indent = 0) {
  if (text.empty()) return "";
  const std::string plain = printable(text);
  std::string cut = fmt::format("{:.{}}", plain, kLongestParagraph);
  if (cut.size() < plain.size()) cut += "…";
  std::string folded;
  std::string line(indent, ' ');
  for (const absl::string_view word : absl::StrSplit(cut, ' ', absl::SkipEmpty())) {
    const bool is_first = line.find_first_not_of(' ') == std::string::npos;
    if (!is_first && line.size() + 1 + word.size() > kScreenWidth) {
      folded += std::exchange(line, std::string(indent, ' ')) + '\n';
    } else if (!is_first) {
      line += ' ';
    }
    line.append(word.data(), word.size());
  }
  return folded + line + '\n';
}

/// How a node is drawn. The fuller goes first.
struct Picture {
  int width = 0;
  bool is_closed = false;
  int free = 0;
  int shared = 0;

  static Picture of(const Node& node, const Findings::NodeUse& use) {
    const int width = std::min(node.gpus, kWidestPicture);
    const auto cells = [&](int gpus) { return gpus * width / node.gpus; };
    return {width, use.is_closed, cells(use.whole), cells(use.shared)};
  }
  std::string draw() const {
    return repeated("█", width - free - shared) + repeated("▒", shared) +
           repeated(is_closed ? "x" : "·", free);
  }
  auto operator<=>(const Picture&) const = default;
};

std::string map_by_name(const Inspection& inspection, std::span<const NodeId> nodes) {
  const Cluster& cluster = inspection.snapshot.cluster;
  std::size_t name_width = 0;
  int picture_width = 0;
  for (const NodeId id : nodes) {
    name_width = std::max(name_width, label_for(cluster[id].name).size());
    picture_width = std::max(picture_width, std::min(cluster[id].gpus, kWidestPicture));
  }
  const std::size_t across =
      std::max<std::size_t>(kScreenWidth / (name_width + picture_width + 4), 1);
  std::string text;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Picture picture = Picture::of(cluster[nodes[i]], inspection.findings.nodes[nodes[i]]);
    text +=
        fmt::format("  {}{} {:<{}} ", picture.draw(), repeated(" ", picture_width - picture.width),
                    label_for(cluster[nodes[i]].name), name_width);
    if ((i + 1) % across != 0 && i + 1 < nodes.size()) continue;
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return text;
}

/// So that it has few rows, partly taken GPUs are drawn as taken, and closed nodes are left out.
std::string map_by_likeness(const Inspection& inspection, std::span<const NodeId> nodes) {
  std::map<Picture, std::int64_t> counts;
  std::int64_t most = 1;
  int width = 0;
  for (const NodeId id : nodes) {
    Picture picture = Picture::of(inspection.snapshot.cluster[id], inspection.findings.nodes[id]);
    if (picture.is_closed) continue;
    picture.shared = 0;
    most = std::max(most, ++counts[picture]);
    width = std::max(width, picture.width);
  }
  std::string text;
  for (const auto& [picture, count] : counts) {
    text += fmt::format("  {}{} {:>{}} {:<5} {}\n", picture.draw(),
                        repeated(" ", width - picture.width), count,
                        std::to_string(most).size() + 1, count == 1 ? "node" : "nodes",
                        repeated("━", (count * kLongestBar + most - 1) / most));
  }
  return text;
}

std::string draw_map(const Inspection& inspection) {
  const std::vector<ModelTotals> models = totals_by_model(inspection);
  const bool names_nodes = inspection.findings.all.nodes <= kMostNodesNamed;
  std::vector<std::string> parts;
  for (const auto& [model, totals, nodes] : models) {
    std::string& part = parts.emplace_back(
        fmt::format("{}{}{} of {} free; {} of {} wholly free\n", label_for(model),
                    model.empty() ? "" : ": ", gpu_amount(totals.free), gpus_in_words(totals.gpus),
                    totals.free_nodes, counted(totals.nodes, "node")));
    if (names_nodes) {
      part += map_by_name(inspection, nodes);
    } else if (parts.size() <= kMostModelsMapped) {
      part += map_by_likeness(inspection, nodes);
    }
  }
  keep_first(parts, kMostModelsListed);
  std::string text = fmt::to_string(fmt::join(parts, ""));
  if (!text.ends_with('\n')) text += " models\n";
  const auto has = [&](auto test) {
    return names_nodes && std::ranges::any_of(inspection.findings.nodes, test);
  };
  return text + fmt::format("  (█ in use{}, · free{})\n",
                            has([](const auto& use) { return use.shared > 0; }) ? ", ▒ partly" : "",
                            has([](const auto& use) { return use.is_closed && use.whole > 0; })
                                ? ", x free but closed"
                                : "");
}

std::string list_passages(std::string_view heading, std::vector<Passage> passages,
                          std::ptrdiff_t enough_lines) {
  if (passages.empty()) return "";
  std::string text;
  auto next = passages.begin();
  for (; next != passages.end() && std::ranges::count(text, '\n') < enough_lines; ++next) {
    keep_first(next->lines, kMostMovesShown);
    text += paragraph(next->title, 2);
    for (const std::string& line : next->lines) text += paragraph(line, 4);
  }
  if (next != passages.end()) {
    text += fmt::format("  and {} more, which --report and --json give\n", passages.end() - next);
  }
  return fmt::format("\n{}:\n{}", heading, text);
}

}  // namespace

std::string format_text(const Inspection& inspection) {
  std::string text = paragraph(headline_of(inspection)) + paragraph(describe_occupancy(inspection));
  if (inspection.findings.all.nodes > 0) text += '\n' + draw_map(inspection);
  text += paragraph(describe_closed(inspection));
  if (inspection.findings.all.free > Share{}) {
    text += '\n' + paragraph(describe_sizes(inspection)) + format_table(table_of_sizes(inspection));
  }
  text += list_passages(describe_waits(inspection), passages_on_waits(inspection), kLinesOnWaits);
  text += list_passages("Moves that would help", passages_on_plans(inspection), kLinesOnMoves);
  if (!inspection.findings.plans.empty()) text += paragraph(inspection.snapshot.how_to_opt_in, 2);
  for (const auto& [title, lines, code] : passages_on_packing(inspection)) {
    text += '\n' + paragraph(fmt::format("{}. {}", title, fmt::join(lines, " ")));
    if (!code.empty()) text += "\n    " + absl::StrReplaceAll(code, {{"\n", "\n    "}}) + '\n';
  }
  if (!inspection.snapshot.notes.empty()) text += '\n';
  for (const std::string& note : inspection.snapshot.notes) text += paragraph(note);
  return text;
}

}  // namespace berth
