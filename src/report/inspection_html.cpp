#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/gpu_map.hpp"
#include "berth/report/inspection_words.hpp"

namespace berth {
namespace {

/// More than anyone reads. The JSON has all.
constexpr std::size_t kMostPassagesOnPage = 200;
constexpr std::size_t kMostLinesOnCard = 50;
/// A longer section begins folded.
constexpr std::size_t kMostPassagesUnfolded = 12;

Section section_of(std::string title, std::vector<Passage> passages, std::string note = "") {
  Section section{.title = std::move(title),
                  .note = std::move(note),
                  .folded = passages.size() > kMostPassagesUnfolded};
  if (passages.size() > kMostPassagesOnPage) {
    section.note = fmt::format("The first {} of {}.", kMostPassagesOnPage, passages.size());
    passages.resize(kMostPassagesOnPage);
  }
  for (auto& [heading, lines, code] : passages) {
    keep_first(lines, kMostLinesOnCard);
    section.blocks.push_back(
        {{"type", "text"}, {"title", heading}, {"lines", lines}, {"code", code}});
  }
  return section;
}

Section key_figures_of(const Inspection& inspection) {
  const Findings& findings = inspection.findings;
  if (findings.sizes.empty()) return {};
  Section section{"At a glance"};
  const auto add = [&](std::string_view title, const std::string& note, const std::string& text) {
    const Block row{{"name", ""}, {"series", 0}, {"value", 0}, {"text", text}};
    section.blocks.push_back({{"type", "bars"},
                              {"title", title},
                              {"note", note},
                              {"full", 0},
                              {"rows", Block::array({row})}});
  };
  const Findings::JobSize& largest = findings.sizes.back();
  add("Occupancy", fmt::format("The goal is {:.3g}%", 100 * inspection.goal),
      fmt::format("{:.3g}%", 100 * occupancy_with(findings)));
  add("Free GPUs", "Of " + gpu_amount(findings.all.gpus), gpu_amount(findings.all.free));
  add("Usable GPUs", "By jobs of " + gpus_in_words(largest.gpus), gpu_amount(largest.usable));
  add("Wholly free nodes",
      fmt::format("Of {}; {} if packed", findings.all.nodes, findings.packing.free_nodes),
      std::to_string(findings.all.free_nodes));
  return section;
}

Section stranding_of(const Inspection& inspection) {
  using Size = Findings::JobSize;
  const Findings& findings = inspection.findings;
  if (findings.all.free == Share{}) return {};
  Block stack{{"type", "stack"}};
  for (const Size& size : findings.sizes) stack["names"].push_back(gpus_in_words(size.gpus));
  const auto add = [&](std::string_view name, std::string_view note, auto gpus_of) {
    Block part{{"name", name}, {"note", note}};
    for (const Size& size : findings.sizes) {
      part["values"].push_back(100 * std::invoke(gpus_of, size).real() / findings.all.free.real());
    }
    stack["parts"].push_back(std::move(part));
  };
  add("Usable", "such jobs could start there now", &Size::usable);
  add("Scattered", "too few are free on their node", &Size::pieces);
  add("Shared", "what is left of partly taken GPUs", &Size::shares);
  add("No CPU", "their node has too little left", &Size::short_of_cpu);
  add("No memory or other resource", "their node has too little left", [](const Size& size) {
    return std::accumulate(size.short_of.begin(), size.short_of.end(), size.short_of_memory);
  });
  add("Closed", "their node takes no such job", &Size::closed);
  return {"What strands the free GPUs", "All that is free, for jobs of each size.", {stack}};
}

Section sizes_of(const Inspection& inspection) {
  if (inspection.findings.all.free == Share{}) return {};
  return {"How many jobs could start",
          describe_sizes(inspection),
          {{{"type", "table"}, {"columns", table_of_sizes(inspection)}}}};
}

Section map_of(const Inspection& inspection) {
  const auto& [snapshot, findings, goal, source] = inspection;
  if (findings.all.nodes == 0) return {};
  // The map groups nodes by their models.
  Cluster drawn;
  for (const NodeId id : findings.nodes.ids()) {
    const Node& node = snapshot.cluster[id];
    std::string model = node.gpu_model;
    if (findings.nodes[id].is_closed) model.insert(0, model.empty() ? "closed" : "closed ");
    drawn.nodes.push_back({node.name, node.gpus, std::move(model)});
  }
  const std::span frames(findings.frames);
  std::vector<MapView> views{{"Now", frames.first(1)}};
  if (frames.size() > 1) views.push_back({"After the moves and starts", frames.last(1)});
  return {
      "The nodes", describe_closed(inspection), {gpu_map(drawn, views, std::array{0.0}, "count")}};
}

}  // namespace

std::string format_html(const Inspection& inspection) {
  const auto& [snapshot, findings, goal, source] = inspection;
  std::vector<std::string> notes{describe_occupancy(inspection)};
  notes.insert(notes.end(), snapshot.notes.begin(), snapshot.notes.end());
  std::string origin = source.empty() ? "" : fmt::format("From {}. ", source);
  if (snapshot.taken > Time{}) origin += fmt::format("As of {}.", utc_time(snapshot.taken));
  notes.push_back(std::move(origin));
  return render({.title = "berth inspect",
                 .finding = headline_of(inspection),
                 .notes = std::move(notes),
                 .sections = {key_figures_of(inspection), map_of(inspection),
                              stranding_of(inspection), sizes_of(inspection),
                              section_of(describe_waits(inspection), passages_on_waits(inspection)),
                              section_of("Moves that would help", passages_on_plans(inspection),
                                         snapshot.how_to_opt_in),
                              section_of("Packing", passages_on_packing(inspection))}});
}

}  // namespace berth
