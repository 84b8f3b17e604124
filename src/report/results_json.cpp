#include <cmath>

#include <nlohmann/json.hpp>

#include "berth/report/figures.hpp"
#include "berth/report/results.hpp"

namespace berth {
namespace {

using Json = nlohmann::ordered_json;

/// Whole counts are written as integers, and the rest to six decimals.
Json number(const Figure& figure, double value) {
  if (figure.unit == Figure::Unit::kCount && value == std::round(value)) return std::llround(value);
  return std::round(value * 1e6) / 1e6;
}

Json means(std::span<const Outcome> runs) {
  Json json;
  for (const Figure& figure : figures()) {
    const auto estimate = figure.over(runs);
    json[std::string(figure.key)] = estimate ? number(figure, estimate->mean) : nullptr;
  }
  return json;
}

Json margins(std::span<const Outcome> runs) {
  Json json;
  for (const Figure& figure : figures()) {
    const auto margin = figure.over(runs).value_or(Estimate{}).margin;
    json[std::string(figure.key)] = margin ? number(figure, *margin) : nullptr;
  }
  return json;
}

Json describe(const PolicyResult& result, bool queues) {
  Json json{{"policy", result.policy->name},
            {"order", queues ? Json(result.order->name) : nullptr}};
  json.update(means(result.runs));
  if (result.runs.size() > 1) {
    json["ci95"] = margins(result.runs);
    for (const Outcome& run : result.runs) json["runs"].push_back(means({&run, 1}));
  }
  if (const auto& story = result.runs.front().explanation; !story.empty())
    json["explanation"] = story;
  return json;
}

}  // namespace

std::string format_json(const Results& results) {
  const Experiment& experiment = results.experiment;
  Json json{{"nodes", results.cluster.nodes.size()},
            {"gpus_total", results.cluster.gpu_capacity() / kWholeGpu},
            {"jobs", results.workload.jobs.size()},
            {"fill", experiment.fill ? Json(*experiment.fill) : nullptr},
            {"seed", experiment.seed},
            {"runs", experiment.runs}};
  for (const PolicyResult& result : results.policies) {
    json["results"].push_back(describe(result, experiment.queues()));
  }
  return json.dump(2) + '\n';
}

}  // namespace berth
