#include "berth/cli/trial_report.hpp"

#include <functional>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/model/text.hpp"
#include "berth/report/table.hpp"
#include "berth/report/units.hpp"

namespace berth {
namespace {

using Side = live::Trial::Side;

Column column_of(const live::Trial& trial, const char* heading, Unit unit, auto value_of) {
  Estimates values;
  for (const Side& side : {trial.actual, trial.berth}) {
    values.emplace_back(Estimate{static_cast<double>(std::invoke(value_of, side))});
  }
  Column column = format_estimates(unit, values);
  column.insert(column.begin(), heading);
  return column;
}

nlohmann::ordered_json json_of(const Side& side) {
  return {{"free_nodes", side.free_nodes},
          {"mean_free_nodes", side.mean_free_nodes},
          {"placed", side.placed},
          {"waiting", side.waiting},
          {"mean_wait", in_seconds(side.mean_wait)},
          {"longest_wait", in_seconds(side.longest_wait)}};
}

}  // namespace

std::string format_text(const live::Trial& trial) {
  const std::string text =
      fmt::format("The dry run followed {} over {}.\n\n", counted(trial.followed, "pod"),
                  format_value(Unit::kSeconds, in_seconds(trial.duration)));
  if (trial.followed == 0) {
    return text +
           "There is nothing to compare. It follows the pods of --scheduler-name that it sees "
           "before they\nhave a node; give --scheduler-name '*' for every scheduler's.\n";
  }
  const auto mean_wait = [](const Side& side) { return in_seconds(side.mean_wait); };
  const auto longest_wait = [](const Side& side) { return in_seconds(side.longest_wait); };
  return text + format_table({{"Scheduler", "actual", "berth"},
                              column_of(trial, "free nodes", Unit::kCount, &Side::free_nodes),
                              column_of(trial, "on average", Unit::kCount, &Side::mean_free_nodes),
                              column_of(trial, "pods placed", Unit::kCount, &Side::placed),
                              column_of(trial, "waiting", Unit::kCount, &Side::waiting),
                              column_of(trial, "mean wait", Unit::kSeconds, mean_wait),
                              column_of(trial, "longest", Unit::kSeconds, longest_wait)});
}

std::string format_json(const live::Trial& trial) {
  const nlohmann::ordered_json json{{"duration", in_seconds(trial.duration)},
                                    {"followed", trial.followed},
                                    {"actual", json_of(trial.actual)},
                                    {"berth", json_of(trial.berth)}};
  return json.dump() + '\n';
}

}  // namespace berth
