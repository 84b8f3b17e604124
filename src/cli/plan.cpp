#include "berth/cli/plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/cli/choices.hpp"
#include "berth/formats/span.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr double kMaxFill = 100;
/// Of --load, either way. It keeps the longest trace's times far from overflow.
constexpr double kMaxLoad = 1000;

/// False for NaN.
bool is_within(double value, double least, double most) { return value >= least && value <= most; }

std::vector<const PolicyInfo*> to_policies(const std::vector<std::string>& names) {
  std::vector<const PolicyInfo*> chosen;
  for (const std::string& name : names) {
    const PolicyInfo* policy = choose("--policy", policies(), name);
    if (std::ranges::count(chosen, policy) > 0)
      refuse_flag("--policy", name, "is named twice; keep one");
    chosen.push_back(policy);
  }
  return chosen;
}

std::optional<Bound> to_bound(std::string_view flag, std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Time> date = parse_date(text)) return Bound{*date, true};
  // As a span, 2024-02 would be so many days and hours.
  const bool is_month = text.find('-') == 4;
  if (const std::optional<Time> span = parse_span(text); span && !is_month) return Bound{*span};
  refuse_flag(flag, text, "is not a time; write a span such as 30d, or a date such as 2024-01-31");
}

WaitGoal to_goal(std::string_view text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos)
    refuse_flag("--sweep", text, "has no limit; write it as p95=1h");
  return {choose("--sweep", wait_figures(), text.substr(0, sign)),
          span_from_flag("--sweep", text.substr(sign + 1))};
}

Experiment to_experiment(const SimulateFlags& flags) {
  Experiment experiment{
      .policies = to_policies(flags.policies),
      .wait = !flags.no_wait,
      .defrag = defrag_from_flags(flags.defrag, flags.move_budget, flags.free_nodes),
      .fill = flags.fill,
      .seed = flags.seed,
      .runs = flags.runs,
      .explain = flags.explain,
      .records_timeline = !flags.report.empty()};
  if (!flags.order.empty()) experiment.order = choose("--order", orders(), flags.order);

  if (!flags.comm_share.empty()) {
    experiment.comm_share = fraction_from_flag("--comm-share", flags.comm_share, 100);
  }
  if (!flags.restart_cost.empty()) {
    experiment.restart_cost = span_from_flag("--restart-cost", flags.restart_cost);
  }
  return experiment;
}

}  // namespace

Plan make_plan(const SimulateFlags& flags) {
  if (flags.fill && (*flags.fill == 0 || !is_within(*flags.fill, 0, kMaxFill))) {
    throw InputError(
        fmt::format("--fill: give a load above 0 and up to {}; 1.3 is 130% of capacity", kMaxFill));
  }
  if (flags.load && !is_within(*flags.load, 1 / kMaxLoad, kMaxLoad)) {
    throw InputError(fmt::format("--load: give a factor from {} to {}; 1.5 is half as much again",
                                 1 / kMaxLoad, kMaxLoad));
  }
  Plan plan{.experiment = to_experiment(flags),
            .from = to_bound("--from", flags.from),
            .until = to_bound("--until", flags.until)};
  if (flags.jobs.empty()) {
    plan.mix =
        flags.workload.empty() ? mixes().data() : choose("--workload", mixes(), flags.workload);
  }
  if (!flags.sweep.empty()) plan.sweep = to_goal(flags.sweep);
  return plan;
}

}  // namespace berth
