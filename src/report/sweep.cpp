#include "berth/report/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/model/text.hpp"
#include "berth/report/summary.hpp"
#include "berth/report/table.hpp"
#include "berth/report/units.hpp"

namespace berth {
namespace {

using Json = nlohmann::ordered_json;

std::string format_wait(double seconds) { return format_value(Unit::kSeconds, seconds); }

/// A mean over runs, which one dropped job must not round to nothing.
std::int64_t whole_jobs(double jobs) { return std::llround(std::ceil(jobs)); }

std::string format_size(std::size_t nodes, const Trial& trial) {
  return fmt::format("{} ({})", counted(static_cast<std::int64_t>(nodes), "node"),
                     counted(trial.gpus / kWholeGpu, "GPU"));
}

std::string shortfall(const Trial& trial) {
  if (trial.never_fit > 0) return counted(whole_jobs(trial.never_fit), "job") + " can never fit";
  if (trial.dropped > 0) return counted(whole_jobs(trial.dropped), "job") + " would never start";
  return "it is " + format_wait(trial.wait_seconds.value_or(0));
}

/// The sizes under the answer that were enough by luck.
std::vector<std::size_t> lucky_sizes(const Search& search) {
  std::vector<std::size_t> sizes;
  for (const auto& [nodes, trial] : search.trials) {
    if (trial.is_enough && (!search.answer || nodes < *search.answer)) sizes.push_back(nodes);
  }
  return sizes;
}

std::string format_answer(std::string_view policy, const Search& search, const WaitGoal& goal) {
  const std::string aim =
      fmt::format("the {} wait within {}", goal.figure->name, format_wait(in_seconds(goal.limit)));
  if (!search.answer) {
    const auto& [nodes, trial] = *search.trials.rbegin();
    return fmt::format("Under {}, no size keeps {}: even on {}, {}.\n", policy, aim,
                       format_size(nodes, trial), shortfall(trial));
  }
  const std::size_t nodes = *search.answer;
  std::string text = fmt::format("{} needs {} to keep {}.\n", policy,
                                 format_size(nodes, search.trials.at(nodes)), aim);
  if (const std::vector<std::size_t> lucky = lucky_sizes(search); !lucky.empty()) {
    text += fmt::format("  The goal is also met at {} but not at {}, so do not count on fewer.\n",
                        fmt::join(lucky, ", "), nodes - 1);
  }
  return text;
}

std::string format_trials(std::string_view policy, const Search& search, const WaitGoal& goal) {
  Column sizes{std::string(policy)};
  Column gpus{"GPUs"};
  Column waits{fmt::format("{} wait", goal.figure->name)};
  Column dropped{"dropped"};
  Column verdicts{"enough"};
  for (const auto& [nodes, trial] : search.trials) {
    sizes.push_back(counted(static_cast<std::int64_t>(nodes), "node"));
    gpus.push_back(std::to_string(trial.gpus / kWholeGpu));
    waits.push_back(trial.wait_seconds ? format_wait(*trial.wait_seconds) : "-");
    dropped.push_back(std::to_string(whole_jobs(trial.dropped)));
    verdicts.emplace_back(trial.is_enough ? "yes" : "no");
  }
  return format_table({sizes, gpus, waits, dropped, verdicts});
}

Json describe(std::string_view policy, const Search& search) {
  Json json{{"policy", policy}, {"nodes", nullptr}, {"gpus_total", nullptr}};
  for (const auto& [nodes, trial] : search.trials) {
    Json entry{{"nodes", nodes}, {"gpus_total", trial.gpus / kWholeGpu}};
    if (nodes == search.answer) json.update(entry);
    entry["wait_seconds"] =
        trial.wait_seconds ? Json(std::round(*trial.wait_seconds * 1e6) / 1e6) : nullptr;
    entry["dropped"] = whole_jobs(trial.dropped);
    entry["never_fit"] = whole_jobs(trial.never_fit);
    entry["enough"] = trial.is_enough;
    json["tried"].push_back(std::move(entry));
  }
  json["monotone"] = lucky_sizes(search).empty();
  return json;
}

}  // namespace

std::string format_text(const SweepResults& results) {
  const auto& [experiment, goal, searches] = results;
  std::string answers;
  std::string tables;
  for (std::size_t i = 0; i < searches.size(); ++i) {
    answers += format_answer(experiment.policies[i]->name, searches[i], goal);
    tables += '\n' + format_trials(experiment.policies[i]->name, searches[i], goal);
  }
  if (std::ranges::any_of(searches,
                          [](const Search& search) { return search.answer.has_value(); })) {
    answers += fmt::format(
        "\nA wait can grow when a node is added, so an answer must hold for the next {} sizes "
        "too.\n",
        kNeighbours);
  }
  if (experiment.runs > 1) answers += fmt::format("Waits are means of {} runs.\n", experiment.runs);
  if (experiment.comm_share > 0) answers += describe_slowing(experiment) + '\n';
  return answers + tables;
}

std::string format_json(const SweepResults& results) {
  const auto& [experiment, goal, searches] = results;
  Json json{{"sweep", goal.figure->name},
            {"limit_seconds", in_seconds(goal.limit)},
            {"seed", experiment.seed},
            {"runs", experiment.runs}};
  if (experiment.comm_share > 0) json["comm_share"] = experiment.comm_share;
  for (std::size_t i = 0; i < searches.size(); ++i) {
    json["results"].push_back(describe(experiment.policies[i]->name, searches[i]));
  }
  return json.dump(2) + '\n';
}

}  // namespace berth
