#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "berth/report/results.hpp"
#include "berth/report/split.hpp"

namespace berth {
namespace {

using Json = nlohmann::ordered_json;

/// Whole counts are written as integers, and the rest to six decimals.
Json number(Unit unit, double value) {
  if (unit == Unit::kCount && value == std::round(value)) return std::llround(value);
  return std::round(value * 1e6) / 1e6;
}

/// Which number of an estimate to write.
using Pick = std::optional<double> (*)(const Estimate&);

std::optional<double> mean(const Estimate& estimate) { return estimate.mean; }
std::optional<double> margin(const Estimate& estimate) { return estimate.margin; }

template <class Subject>
void add(Json& json, const FigureOf<Subject>& figure, std::span<const Subject> runs, Pick pick) {
  const std::optional<Estimate> estimate = figure.over(runs);
  const std::optional<double> value = estimate ? pick(*estimate) : std::nullopt;
  json[std::string(figure.key)] = value ? number(figure.unit, *value) : nullptr;
}

void add_figures(Json& json, std::span<const Outcome> runs, const Results& results, Pick pick) {
  for (const Figure& figure : figures()) {
    if (figure.topic != Topic::kLinks || results.levels() > 0) add(json, figure, runs, pick);
  }
  for (int level = 0; level < results.levels(); ++level) {
    Json& entry =
        json["by_tier"].emplace_back(Json{{"tier", results.cluster.name_of_level(level)}});
    for (const LevelFigure& figure : level_figures()) {
      add<Level>(entry, figure, level_in(runs, level), pick);
    }
  }
}

Json breakdown(const char* kind, std::span<const Slice> slices, std::span<const Outcome> runs) {
  Json list = Json::array();
  for (const Slice& slice : slices) {
    Json& entry = list.emplace_back(Json{{kind, slice.name}});
    const std::vector<Group> groups = slice.in(runs);
    for (const GroupFigure& figure : group_figures()) add<Group>(entry, figure, groups, mean);
  }
  return list;
}

Json entry_for(const PolicyResult& result, const Results& results) {
  Json json{{"policy", result.policy->name},
            {"order", results.experiment.queues() ? Json(result.order->name) : nullptr}};
  add_figures(json, result.runs, results, mean);
  json["by_size"] = breakdown("size", size_slices({&result, 1}), result.runs);
  json["by_queue"] =
      breakdown("queue", queue_slices({&result, 1}, results.workload.queues), result.runs);
  if (result.runs.size() > 1) {
    add_figures(json["ci95"], result.runs, results, margin);
    for (const Outcome& run : result.runs)
      add_figures(json["runs"].emplace_back(), {&run, 1}, results, mean);
  }
  if (const auto& story = result.runs.front().explanation; !story.empty())
    json["explanation"] = story;
  return json;
}

Json recorded_entry(const PolicyResult& recorded, const Results& results) {
  Json json;
  for (const Figure& figure : figures()) {
    if (figure.topic != Topic::kLinks) add<Outcome>(json, figure, recorded.runs, mean);
  }
  json["by_size"] = breakdown("size", size_slices({&recorded, 1}), recorded.runs);
  json["by_queue"] =
      breakdown("queue", queue_slices({&recorded, 1}, results.workload.queues), recorded.runs);
  return json;
}

Json entry_for(const Split& split) {
  Json json{{"policy", split.first->policy->name}, {"baseline", split.baseline->policy->name}};
  for (const Split::Steps& wait : split.waits) {
    json[std::string(wait.figure->key)] = {
        {"baseline", number(Unit::kSeconds, wait.baseline)},
        {"placement", number(Unit::kSeconds, wait.by_placement())},
        {"order", number(Unit::kSeconds, wait.by_order())}};
  }
  return json;
}

}  // namespace

std::string format_json(const Results& results) {
  const Experiment& experiment = results.experiment;
  const auto split = split_of(results.policies);
  Json json{{"nodes", results.cluster.nodes.size()},
            {"gpus_total", results.cluster.gpu_capacity() / kWholeGpu},
            {"jobs", results.workload.jobs.size()},
            {"fill", experiment.fill ? Json(*experiment.fill) : nullptr},
            {"seed", experiment.seed},
            {"runs", experiment.runs},
            {"restart_cost_seconds", in_seconds(experiment.restart_cost)},
            {"split", split ? entry_for(*split) : nullptr}};
  if (results.levels() > 0) json["comm_share"] = experiment.comm_share;
  if (const Workload& workload = results.workload; workload.past.begins && !experiment.fill) {
    json["running_at_start"] = std::ranges::count_if(
        workload.jobs, [&](const TraceJob& job) { return workload.is_resident(job); });
  }
  if (results.recorded()) json["recorded"] = recorded_entry(*results.recorded(), results);
  for (const PolicyResult& result : results.policies) {
    json["results"].push_back(entry_for(result, results));
  }
  return json.dump(2) + '\n';
}

}  // namespace berth
