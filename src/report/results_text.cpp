#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/report/figures.hpp"
#include "berth/report/results.hpp"
#include "berth/report/table.hpp"

namespace berth {
namespace {

struct Scale {
  double unit;
  int decimals;
  std::string_view suffix;
};

/// One scale serves a whole column, so that its digits line up.
Scale scale_for(Figure::Unit unit, std::span<const Estimate> estimates) {
  if (unit == Figure::Unit::kPercent) return {1, 2, "%"};
  if (unit == Figure::Unit::kCount) {
    const auto is_whole = [](const Estimate& e) { return e.mean == std::round(e.mean); };
    return {1, std::ranges::all_of(estimates, is_whole) ? 0 : 1, ""};
  }
  const double typical = std::ranges::min(estimates, {}, &Estimate::mean).mean;
  const double longest = std::ranges::max(estimates, {}, &Estimate::mean).mean;
  if (typical >= 3600) return {3600, 1, " h"};
  if (typical >= 60 || longest >= 6000) return {60, 1, " min"};
  return {1, 1, " s"};
}

bool varies(const Estimate& estimate) { return estimate.margin.value_or(0) > 1e-9; }

Column format_column(const Figure& figure, std::span<const Estimate> estimates) {
  const auto [unit, decimals, suffix] = scale_for(figure.unit, estimates);
  Column margins;
  for (const Estimate& estimate : estimates) {
    margins.push_back(fmt::format("{:.{}f}", estimate.margin.value_or(0) / unit, decimals));
  }
  const bool has_margins = std::ranges::any_of(estimates, varies);
  const std::size_t width = std::ranges::max(margins, {}, &std::string::size).size();
  Column column{std::string(figure.heading)};
  for (std::size_t row = 0; row < estimates.size(); ++row) {
    column.push_back(fmt::format("{:.{}f}{}", estimates[row].mean / unit, decimals, suffix));
    if (has_margins) column.back() += fmt::format(" ±{:<{}}", margins[row], width);
  }
  return column;
}

std::string format_topic(Figure::Topic topic, std::string_view title, const Results& results) {
  std::vector<Column> columns{{std::string(title)}};
  for (const auto& [policy, order, runs] : results.policies)
    columns.front().emplace_back(policy->name);
  for (const Figure& figure : figures()) {
    if (figure.topic != topic) continue;
    std::vector<Estimate> estimates;
    for (const auto& [policy, order, runs] : results.policies) {
      if (const auto estimate = figure.over(runs)) estimates.push_back(*estimate);
    }
    if (estimates.size() == results.policies.size()) {
      columns.push_back(format_column(figure, estimates));
    }
  }
  return columns.size() > 1 ? "\n" + format_table(columns) : "";
}

std::string format_orders(std::span<const PolicyResult> policies) {
  const OrderInfo* first = policies.front().order;
  if (std::ranges::count(policies, first, &PolicyResult::order) == std::ssize(policies)) {
    return fmt::format("{} order", first->name);
  }
  return "each policy's own order";
}

std::string format_setting(const Results& results) {
  const Experiment& experiment = results.experiment;
  std::string text =
      fmt::format("{} on {} with {}, ", counted(std::ssize(results.workload.jobs), "job"),
                  counted(std::ssize(results.cluster.nodes), "node"),
                  counted(results.cluster.gpu_capacity() / kWholeGpu, "GPU"));
  if (experiment.fill) {
    text += fmt::format("resampled to {:g}% of capacity; none waits or ends.\n",
                        100 * *experiment.fill);
  } else if (experiment.wait) {
    text += fmt::format("queued in {}.\n", format_orders(results.policies));
  } else {
    text += "with no waiting.\n";
  }
  if (experiment.runs > 1) {
    text += fmt::format("Means of {} runs, ± their 95% confidence intervals.\n", experiment.runs);
  }
  return text;
}

}  // namespace

std::string format_text(const Results& results) {
  using enum Figure::Topic;
  std::string text = format_setting(results);
  const auto never_varied = [](const PolicyResult& result) {
    return std::ranges::all_of(figures(), [&](const Figure& figure) {
      return !varies(figure.over(result.runs).value_or(Estimate{}));
    });
  };
  if (results.experiment.runs > 1 && std::ranges::all_of(results.policies, never_varied)) {
    text += "Every run came out the same, so they say nothing of other workloads.\n";
  }
  text += format_topic(kAllocation, "GPUs", results);
  text += format_topic(kJobs, "Jobs", results);
  text += format_topic(kWaits, "Waits", results);
  text += format_topic(kIdle, "Why idle", results);
  for (const auto& [policy, order, runs] : results.policies) {
    if (runs.front().explanation.empty()) continue;
    text += fmt::format("\n{} under {}:\n  {}\n", results.experiment.explain, policy->name,
                        fmt::join(runs.front().explanation, "\n  "));
  }
  return text;
}

}  // namespace berth
