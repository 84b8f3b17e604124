#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/sections.hpp"
#include "berth/report/split.hpp"
#include "berth/report/summary.hpp"

namespace berth {
namespace {

constexpr std::size_t kQueueCards = 6;
constexpr std::size_t kQueueRows = 50;

/// A figure as it is shown away from its table.
struct Card {
  std::string_view key;
  std::string_view title;
  std::string_view note;
};

constexpr auto kQueuedCards = std::to_array<Card>({
    {"wait_mean_seconds", "Mean wait", "From submission to start"},
    {"gpu_weighted_wait_mean_seconds", "GPU-weighted wait", "Each job counts by its GPUs"},
    {"wait_max_seconds", "Worst wait", "Of any job that started"},
    {"completion_mean_seconds", "Mean completion time", "From submission to finish"},
    {"allocated_percent", "GPUs allocated", "Mean over time"},
    {"allocated_percent_while_waiting", "Allocated while jobs wait", "When idle GPUs matter"},
    {"stranded_gpu_hours", "Stranded", "Idle, and enough for a waiting job"},
    {"free_nodes", "Wholly free nodes", "Ready for a large job"},
    {"moves", "Moves", "Of running jobs"},
    {"gpu_hours_lost_to_moves", "Lost to moves", "In restarting"},
    {"preemptions", "Preemptions", "Of running jobs"},
    {"gpu_hours_lost_to_preemption", "Lost to preemption", "In restarting"},
});
constexpr auto kUnqueuedCards = std::to_array<Card>({
    {"allocated_percent", "GPUs allocated", "Of all GPUs"},
    {"dropped_percent", "Volume dropped", "Of the GPUs asked for"},
    {"multi_gpu_dropped", "Multi-GPU jobs dropped", "Of those that could have fitted"},
    {"free_nodes", "Wholly free nodes", "Ready for a large job"},
});
constexpr auto kFairnessCards = std::to_array<Card>({
    {"fairness", "Fairness", "1 if each queue got its fair share"},
    {"worst_queue_wait_mean_seconds", "The queue that fared worst", "Its mean wait"},
});
constexpr auto kLinkCards = std::to_array<Card>({
    {"bandwidth_mean_gb_per_second", "Bandwidth", "Mean over multi-GPU jobs"},
    {"bandwidth_percent_of_best", "Of the best bandwidth", "That each job could have had"},
    {"rings_missed", "NVLink rings missed", "Jobs that could have had one"},
    {"preferences_met_percent", "Preferences met", "Of the gangs that prefer a tier"},
    {"gpu_hours_lost_to_links", "Lost to links", "In slower communication"},
});
constexpr auto kIdleNotes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"idle_slivers_percent", "less than a job's share of a GPU"},
    {"idle_cpu_or_memory_percent", "the node is short of those"},
    {"idle_wrong_model_percent", "the job may not use the node"},
    {"idle_scattered_percent", "too few GPUs together"},
    {"idle_held_back_percent", "by order, reservation or quota"},
    {"idle_spare_percent", "no job wanted it"},
});

struct Bar {
  std::string_view name;
  std::size_t series;
};

Block bars(std::string_view title, std::string_view note, std::span<const Bar> names, Unit unit,
           const Estimates& values, double full) {
  Block block{{"type", "bars"}, {"title", title}, {"note", note}, {"full", full}};
  const std::vector<std::string> texts = format_estimates(unit, values);
  for (std::size_t i = 0; i < names.size(); ++i) {
    block["rows"].push_back({{"name", names[i].name},
                             {"series", names[i].series},
                             {"value", mean_of(values[i])},
                             {"text", texts[i]}});
  }
  return block;
}

std::vector<Bar> policy_bars(std::span<const PolicyResult> rows) {
  std::vector<Bar> names;
  for (const PolicyResult& result : rows) names.push_back({result.policy->name, names.size()});
  return names;
}

std::vector<Block> figure_cards(std::span<const Card> cards, const Results& results) {
  std::vector<Block> blocks;
  for (const auto& [key, title, note] : cards) {
    const Figure& shown = figure(key);
    if (!applies(shown, results)) continue;
    const std::span<const PolicyResult> rows = rows_with(shown, results);
    const Estimates values = compare(shown, rows);
    const bool is_of_all = key.starts_with("allocated") ||
                           (shown.topic == Topic::kLinks && shown.unit == Unit::kPercent);
    blocks.push_back(bars(title, note, policy_bars(rows), shown.unit, values,
                          is_of_all ? 100 : largest(values)));
  }
  return blocks;
}

}  // namespace

Section key_figures(const Results& results) {
  const auto cards =
      results.experiment.queues() ? std::span<const Card>(kQueuedCards) : kUnqueuedCards;
  return {"Key figures", "", figure_cards(cards, results)};
}

Section waits_by_queue(const Results& results) {
  std::vector<Slice> queues = queue_slices(results.policies, results.workload.queues);
  if (queues.size() < 2 || !any_waited(results)) return {};
  Section section{"Waits by queue", "", figure_cards(kFairnessCards, results)};
  if (queues.size() > kQueueCards) {
    section.note = fmt::format("The largest {} of {} queues.", kQueueCards, queues.size());
    queues.resize(kQueueCards);
  }
  const GroupFigure& wait = group_figure("wait_mean_seconds");
  double full = 0;
  for (const Slice& queue : queues)
    full = std::max(full, largest(queue.compare(wait, results.rows())));
  for (const Slice& queue : queues) {
    section.blocks.push_back(
        bars(label_for(queue.name),
             "Mean wait of " + counted(queue.jobs(results.policies.front()), "job"),
             policy_bars(results.rows()), wait.unit, queue.compare(wait, results.rows()), full));
  }
  return section;
}

Section links_and_tiers(const Results& results) {
  Section section{"Links and tiers", "", figure_cards(kLinkCards, results)};
  const LevelFigure& too_wide = level_figure("too_wide_percent");
  for (int level = 0; level < results.levels(); ++level) {
    const Estimates values = compare(too_wide, level, results.policies);
    if (!any_present(values)) continue;
    section.blocks.push_back(bars("Too wide by " + label_for(results.cluster.name_of_level(level)),
                                  "Of the gangs that started", policy_bars(results.policies),
                                  too_wide.unit, values, largest(values)));
  }
  return section;
}

Section why_idle(const Results& results) {
  Block block{{"type", "stack"}};
  for (const PolicyResult& result : results.policies) block["names"].push_back(result.policy->name);
  double idle = 0;
  for (const auto& [key, note] : kIdleNotes) {
    std::vector<double> values;
    for (const auto& value : compare(figure(key), results.policies)) {
      idle += values.emplace_back(mean_of(value));
    }
    block["parts"].push_back({{"name", figure(key).heading}, {"note", note}, {"values", values}});
  }
  if (idle < 1e-6) return {};
  return {"Why GPUs were idle",
          "In percent of all GPUs, judged against the jobs that were going without.",
          {block}};
}

Section placement_or_order(const Results& results) {
  const auto split = split_of(results.policies);
  if (!split || !any_waited(results)) return {};
  const auto baseline = static_cast<std::size_t>(split->baseline - split->first);
  const auto steps = std::to_array<Bar>({{split->baseline->policy->name, baseline},
                                         {"+ placement", results.rows().size()},
                                         {"+ order", 0}});
  Section section{"Placement or queue order?", describe(*split)};
  for (const Split::Steps& wait : split->waits) {
    const Estimates values{Estimate{wait.baseline}, Estimate{wait.placed}, Estimate{wait.ordered}};
    section.blocks.push_back(
        bars(std::ranges::find(kQueuedCards, wait.figure->key, &Card::key)->title,
             fmt::format("Placement {}, order {}", wait.format_change(wait.by_placement()),
                         wait.format_change(wait.by_order())),
             steps, Unit::kSeconds, values, largest(values)));
  }
  return section;
}

Section all_figures(const Results& results) {
  Section section{.title = "All figures", .folded = true};
  for (const Table& table : summary_tables(results, kQueueRows)) {
    section.blocks.push_back({{"type", "table"}, {"columns", table}});
  }
  return section;
}

}  // namespace berth
