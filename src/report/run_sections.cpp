#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/gpu_map.hpp"
#include "berth/report/sections.hpp"
#include "berth/report/summary.hpp"

namespace berth {
namespace {

/// Finer than a chart can show, and much shorter to write.
double rounded(double value) { return std::round(100 * value) / 100; }

/// `points_of(first run)` gives each row's line.
template <class Points>
Block lines(std::string_view title, std::string_view note, const nlohmann::json& x,
            std::string_view y, std::span<const PolicyResult> rows, Points points_of) {
  Block block{{"type", "lines"}, {"title", title}, {"note", note}, {"x", x}, {"y", y}};
  for (const PolicyResult& result : rows) {
    block["lines"].push_back(
        {{"name", result.policy->name}, {"points", points_of(result.runs.front())}});
  }
  return block;
}

const Timeline& timeline_of(const Outcome& run) {
  if (!run.timeline) throw std::logic_error("a report needs runs that recorded a timeline");
  return *run.timeline;
}

std::string_view unit_of(const Timeline& timeline) {
  return timeline.counts_jobs ? "jobs" : "seconds";
}

std::string of_which_run(const Results& results) {
  return results.experiment.runs > 1 ? " From the first run." : "";
}

}  // namespace

Section over_time(const Results& results) {
  const Timeline& first = timeline_of(results.policies.front().runs.front());
  if (first.points.back().at == 0) return {};
  const nlohmann::json x{
      {"unit", unit_of(first)}, {"log", false}, {"min", 0}, {"max", first.points.back().at}};
  const auto line_of = [](auto value_of) {
    return [value_of](const Outcome& run) {
      nlohmann::json points;
      for (const Timeline::Point& point : timeline_of(run).points) {
        points.push_back(
            {rounded(point.at), rounded(static_cast<double>(std::invoke(value_of, point)))});
      }
      return points;
    };
  };
  const bool has_real_line = !timeline_of(results.rows().back().runs.front()).points.empty();
  const std::span<const PolicyResult> rows = has_real_line ? results.rows() : results.policies;
  Section section{first.counts_jobs ? "As jobs arrive" : "Over time", of_which_run(results)};
  section.blocks.push_back(lines("Occupancy", "GPUs allocated", x, "percent", rows,
                                 line_of(&Timeline::Point::allocated_percent)));
  if (any_waited(results)) {
    section.blocks.push_back(lines("Queue length", "Jobs waiting", x, "count", rows,
                                   line_of(&Timeline::Point::waiting_jobs)));
  }
  for (int level = 1; level < results.levels(); ++level) {
    const auto free = [level](const Timeline::Point& point) { return point.free_domains[level]; };
    section.blocks.push_back(lines("Free by " + label_for(results.cluster.name_of_level(level)),
                                   "Domains with every GPU free", x, "count", results.policies,
                                   line_of(free)));
  }
  return section;
}

Section waits_by_size(const Results& results) {
  Section section{"Waits by job size",
                  "How many of the jobs were still waiting after each time; lower is better." +
                      of_which_run(results)};
  double longest = 60;
  for (const PolicyResult& result : results.rows()) {
    longest = std::max(longest, 1.2 * result.runs.front().wait_max.value_or(0));
  }
  const nlohmann::json x{{"unit", "seconds"}, {"log", true}, {"min", 1}, {"max", longest}};
  std::vector<std::string_view> prompt;
  for (const Slice& size : size_slices(results.policies)) {
    if (largest(size.compare(group_figure("wait_max_seconds"), results.rows())) <= 1) {
      prompt.push_back(size.name);
      continue;
    }
    const auto curve = [&](const Outcome& run) {
      nlohmann::json points;
      for (const auto& [seconds, percent] : run.wait_curves[size.index]) {
        points.push_back({rounded(seconds), rounded(percent)});
      }
      // A policy under which none waited would otherwise have no line to see.
      points.push_back({longest, 0});
      return points;
    };
    section.blocks.push_back(lines(size.name, counted(size.jobs(results.policies.front()), "job"),
                                   x, "percent", results.rows(), curve));
  }
  if (!prompt.empty()) {
    section.note +=
        fmt::format(" Left out, since none waited over a second: {}.", fmt::join(prompt, ", "));
  }
  return section;
}

Section cluster_map(const Results& results) {
  std::vector<MapView> views;
  for (const PolicyResult& result : results.policies) {
    views.push_back({result.policy->name, timeline_of(result.runs.front()).frames});
  }
  const Timeline& first = timeline_of(results.policies.front().runs.front());
  return {"Nodes and GPUs",
          "Each square is a GPU. Point at a node, or use the arrow keys, for its name." +
              of_which_run(results),
          {gpu_map(first.cluster, views, first.frame_moments, unit_of(first))}};
}

}  // namespace berth
