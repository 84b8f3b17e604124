#include "berth/report/summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/split.hpp"
#include "berth/sim/hindsight.hpp"

namespace berth {
namespace {

std::string describe_queueing(const Results& results) {
  const auto& [cluster, workload, experiment, policies, rows] = results;
  if (experiment.fill) {
    return fmt::format("resampled to {:g}% of capacity; none waits or ends",
                       100 * *experiment.fill);
  }
  if (!experiment.wait) return "with no waiting";
  if (!baseline_of(policies))
    return fmt::format("queued in {} order", policies.front().order->name);
  return "each policy with its own queue order";
}

std::string describe_restarts(const Experiment& experiment) {
  const bool moves = experiment.defrag.enabled;
  std::string_view job = moves ? "moved" : "preempted";
  std::string_view at_once = moves ? ", and starts again at once" : "";
  if (moves && experiment.preemption.any()) {
    job = "moved or preempted";
    at_once = "; a moved one starts again at once";
  }
  return fmt::format("Assumed: a {} job keeps its progress and runs {} s longer{}.", job,
                     in_seconds(experiment.restart_cost), at_once);
}

bool restarts_jobs(const Experiment& experiment) {
  return experiment.queues() && (experiment.defrag.enabled || experiment.preemption.any());
}

Column headed(std::string_view heading, Column cells) {
  cells.emplace(cells.begin(), heading);
  return cells;
}

Table policy_rows(std::string_view title, std::span<const PolicyResult> rows) {
  Table table{{std::string(title)}};
  for (const PolicyResult& result : rows) table.front().emplace_back(result.policy->name);
  return table;
}

Table topic_table(Topic topic, std::string_view title, const Results& results) {
  std::span<const PolicyResult> rows = results.policies;
  for (const Figure& figure : figures()) {
    if (figure.topic == topic && rows_with(figure, results).size() > rows.size())
      rows = results.rows();
  }
  Table table = policy_rows(title, rows);
  for (const Figure& figure : figures()) {
    if (figure.topic != topic || !applies(figure, results)) continue;
    table.push_back(headed(figure.heading, format_estimates(figure.unit, compare(figure, rows))));
  }
  return table;
}

Table level_table(int level, const Results& results) {
  Table table =
      policy_rows("By " + label_for(results.cluster.name_of_level(level)), results.policies);
  for (const LevelFigure& figure : level_figures()) {
    const Estimates values = compare(figure, level, results.policies);
    if (!any_present(values)) continue;
    table.push_back(headed(figure.heading, format_estimates(figure.unit, values)));
  }
  return table;
}

/// Means, with a row for each slice and a column for each policy. Margins would double its width.
Table slice_table(std::string_view kind, std::span<const Slice> slices, const Results& results) {
  const auto cells = [&](const Slice& slice, std::string_view key) {
    Estimates estimates = slice.compare(group_figure(key), results.rows());
    for (auto& estimate : estimates) {
      if (estimate) estimate->margin.reset();
    }
    return format_estimates(Unit::kSeconds, estimates);
  };
  std::vector<Column> waits;
  std::vector<Column> completions;
  std::size_t width = 0;
  Table table{{fmt::format("Mean wait / completion by {}", kind)}, {"jobs"}};
  for (const Slice& slice : slices) {
    table[0].push_back(label_for(slice.name));
    table[1].push_back(std::to_string(slice.jobs(results.policies.front())));
    waits.push_back(cells(slice, "wait_mean_seconds"));
    completions.push_back(cells(slice, "completion_mean_seconds"));
    for (const std::string& cell : completions.back()) width = std::max(width, cell.size());
  }
  for (std::size_t policy = 0; policy < results.rows().size(); ++policy) {
    Column& column = table.emplace_back(1, std::string(results.rows()[policy].policy->name));
    for (std::size_t row = 0; row < slices.size(); ++row) {
      column.push_back(
          fmt::format("{} / {:>{}}", waits[row][policy], completions[row][policy], width));
    }
  }
  return table;
}

Table split_table(const Split& split) {
  const std::string first(split.first->policy->name);
  Table table{{"Placement or order", std::string(split.baseline->policy->name),
               fmt::format("{}'s placement", first), fmt::format("{}'s order", first), first}};
  for (const Split::Steps& wait : split.waits) {
    table.push_back({fmt::format("{} wait", wait.figure->heading),
                     format_value(Unit::kSeconds, wait.baseline),
                     wait.format_change(wait.by_placement()), wait.format_change(wait.by_order()),
                     format_value(Unit::kSeconds, wait.ordered)});
  }
  return table;
}

void describe_past(const Results& results, std::vector<std::string>& lines) {
  const Workload& workload = results.workload;
  if (results.experiment.fill) return;
  const std::int64_t residents = std::ranges::count_if(
      workload.jobs, [&](const TraceJob& job) { return workload.is_resident(job); });
  const std::int64_t open = std::ranges::count_if(
      workload.jobs, [&](const TraceJob& job) { return !workload.runs_its_course(job); });
  if (results.recorded()) {
    lines.emplace_back(
        "\"recorded\" is what really happened; the jobs that never started count as dropped.");
  }
  if (residents > 0) {
    lines.push_back(fmt::format("Running from the beginning, and left out of the times: {}.",
                                counted(residents, "job")));
  }
  if (open > 0) {
    lines.push_back(
        fmt::format("Assumed of {} without a known duration: one that still ran lasts to the end "
                    "of the record, "
                    "and one that never started as long as the median job of its size.",
                    counted(open, "job")));
  }
  if (!workload.past.presumed.empty()) lines.push_back(workload.past.presumed);
}

}  // namespace

PolicyResult recorded_result(const Cluster& cluster, const Workload& workload,
                             const PolicyResult& beside) {
  static constexpr PolicyInfo kRecorded{.name = "recorded"};
  const std::optional<Timeline>& like = beside.runs.front().timeline;
  return {&kRecorded, nullptr, {outcome_in_hindsight(cluster, workload, like ? &*like : nullptr)}};
}

std::span<const PolicyResult> rows_with(const Figure& figure, const Results& results) {
  const PolicyResult* const recorded = results.recorded();
  return recorded && figure.over(recorded->runs) ? results.rows() : results.policies;
}

std::string describe_slowing(const Experiment& experiment) {
  return fmt::format(
      "Assumed: a multi-GPU job communicates for {:g}% of its duration at the best bandwidth that "
      "it could have, and for longer in proportion with less.",
      100 * experiment.comm_share);
}

std::vector<std::string> describe_setting(const Results& results) {
  const auto& [cluster, workload, experiment, policies, rows] = results;
  std::vector<std::string> lines{
      fmt::format("{} on {} with {}, {}.", counted(std::ssize(workload.jobs), "job"),
                  counted(std::ssize(cluster.nodes), "node"),
                  counted(cluster.gpu_capacity() / kWholeGpu, "GPU"), describe_queueing(results))};
  if (cluster.has_links_or_tiers())
    lines.push_back("The cluster has " + describe_links(cluster) + ".");
  describe_past(results, lines);
  if (restarts_jobs(experiment)) lines.push_back(describe_restarts(experiment));
  if (experiment.comm_share > 0) lines.push_back(describe_slowing(experiment));
  if (experiment.runs == 1) return lines;
  lines.push_back(
      fmt::format("Means of {} runs, ± their 95% confidence intervals.", experiment.runs));
  const auto varies = [&](const Figure& figure) {
    return any_varies(compare(figure, results.policies));
  };
  bool is_same = std::ranges::none_of(figures(), varies);
  for (int level = 0; level < results.levels(); ++level) {
    for (const LevelFigure& figure : level_figures()) {
      is_same = is_same && !any_varies(compare(figure, level, policies));
    }
  }
  if (is_same) {
    lines.emplace_back("Every run came out the same, so they say nothing of other workloads.");
  }
  return lines;
}

bool applies(const Figure& figure, const Results& results) {
  const Experiment& experiment = results.experiment;
  if (figure.topic == Topic::kRestarts) {
    return restarts_jobs(experiment) &&
           (figure.key.ends_with("moves") ? experiment.defrag.enabled
                                          : experiment.preemption.any());
  }
  if (figure.key == "idle_held_back_percent") return experiment.queues();
  return any_present(compare(figure, results.rows()));
}

bool any_waited(const Results& results) {
  return largest(compare(figure("wait_max_seconds"), results.rows())) > 0;
}

std::vector<Table> summary_tables(const Results& results, std::size_t most_queues) {
  using enum Topic;
  std::vector<Table> tables{
      topic_table(kGpus, "GPUs", results), topic_table(kJobs, "Jobs", results),
      topic_table(kWaits, "Waits", results), topic_table(kCompletion, "Completion", results)};
  if (any_waited(results)) {
    if (const auto sizes = size_slices(results.policies); sizes.size() > 1) {
      tables.push_back(slice_table("size", sizes, results));
    }
    if (const auto queues = queue_slices(results.policies, results.workload.queues);
        queues.size() > 1) {
      const std::size_t shown = std::min(queues.size(), most_queues);
      Table& table = tables.emplace_back(slice_table("queue", {queues.data(), shown}, results));
      if (shown < queues.size()) {
        for (Column& column : table) column.emplace_back();
        table.front().back() = fmt::format("and {} smaller", queues.size() - shown);
      }
    }
    tables.push_back(topic_table(kQueues, "Queues", results));
  }
  tables.push_back(topic_table(kRestarts, "Restarts", results));
  tables.push_back(topic_table(kLinks, "Links", results));
  for (int level = 0; level < results.levels(); ++level) {
    tables.push_back(level_table(level, results));
  }
  tables.push_back(topic_table(kIdle, "Why idle", results));
  if (const auto split = split_of(results.policies); split && any_waited(results)) {
    tables.push_back(split_table(*split));
  }
  std::erase_if(tables, [](const Table& table) { return table.size() == 1; });
  return tables;
}

}  // namespace berth
