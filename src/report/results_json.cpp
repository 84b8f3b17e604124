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

template <class Subject>
void add_means(Json& json, std::span<const FigureOf<Subject>> list, std::span<const Subject> runs) {
  for (const FigureOf<Subject>& figure : list) {
    const auto estimate = figure.over(runs);
    json[std::string(figure.key)] = estimate ? number(figure.unit, estimate->mean) : nullptr;
  }
}

Json margins(std::span<const Outcome> runs) {
  Json json;
  for (const Figure& figure : figures()) {
    const auto margin = figure.over(runs).value_or(Estimate{}).margin;
    json[std::string(figure.key)] = margin ? number(figure.unit, *margin) : nullptr;
  }
  return json;
}

Json breakdown(const char* kind, std::span<const Slice> slices, std::span<const Outcome> runs) {
  Json list = Json::array();
  for (const Slice& slice : slices) {
    add_means<Group>(list.emplace_back(Json{{kind, slice.name}}), group_figures(), slice.in(runs));
  }
  return list;
}

Json entry_for(const PolicyResult& result, const Results& results) {
  Json json{{"policy", result.policy->name},
            {"order", results.experiment.queues() ? Json(result.order->name) : nullptr}};
  add_means<Outcome>(json, figures(), result.runs);
  json["by_size"] = breakdown("size", size_slices({&result, 1}), result.runs);
  json["by_queue"] =
      breakdown("queue", queue_slices({&result, 1}, results.workload.queues), result.runs);
  if (result.runs.size() > 1) {
    json["ci95"] = margins(result.runs);
    for (const Outcome& run : result.runs)
      add_means(json["runs"].emplace_back(), figures(), {&run, 1});
  }
  if (const auto& story = result.runs.front().explanation; !story.empty())
    json["explanation"] = story;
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
  for (const PolicyResult& result : results.policies) {
    json["results"].push_back(entry_for(result, results));
  }
  return json.dump(2) + '\n';
}

}  // namespace berth
