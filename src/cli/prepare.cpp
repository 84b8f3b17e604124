#include "berth/cli/prepare.hpp"

#include <utility>

#include <fmt/format.h>

#include "berth/cli/choices.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/text.hpp"
#include "berth/report/units.hpp"
#include "berth/sim/generate.hpp"
#include "berth/sim/reshape.hpp"

namespace berth {
namespace {

std::string in_words(Time span) {
  using std::chrono::days;
  if (span < days(3)) return format_value(Unit::kSeconds, in_seconds(span));
  return counted(std::chrono::round<days>(span).count(), "day");
}

void cut(Workload& workload, const Plan& plan) {
  if (workload.jobs.empty()) return;
  const Time first = workload.jobs.front().submit;
  const Time last = workload.jobs.back().submit;
  const auto resolve = [&](std::string_view flag, const Bound& bound) {
    if (!bound.is_date) return first + bound.time;
    if (has_dates(workload)) return bound.time;
    throw InputError(fmt::format("{}: the jobs have no dates; give a span such as 30d", flag));
  };
  const Time from = plan.from ? resolve("--from", *plan.from) : first;
  const Time until = plan.until ? resolve("--until", *plan.until) : Time::max();
  if (plan.from && until <= from) {
    throw InputError("--until: it is not after --from; spans in both count from the first arrival");
  }
  cut_window(workload, from, until);
  if (!workload.jobs.empty()) return;
  throw InputError(fmt::format(
      "--from, --until: no job arrives in that window; choose a part of the {} from the first "
      "arrival to the last",
      in_words(last - first)));
}

Time span_of(const Workload& workload) {
  return workload.jobs.back().submit - workload.jobs.front().submit;
}

void reshape(Workload& workload, const Plan& plan, std::optional<double> factor) {
  cut(workload, plan);
  if (workload.jobs.empty() || !factor) return;
  if (span_of(workload) == Time{}) {
    throw InputError(
        "--load: the jobs all arrive at once, so there are no gaps to divide; give submit times");
  }
  scale_load(workload, *factor);
}

void note_shape(Inputs& inputs, std::int64_t jobs_before) {
  const Workload& workload = inputs.jobs;
  if (workload.jobs.empty()) return;
  std::string note = fmt::format("{} of {} arrive over {}", workload.jobs.size(),
                                 counted(jobs_before, "job"), in_words(span_of(workload)));
  if (const std::optional<double> load = offered_load(inputs.cluster, workload)) {
    note += fmt::format(" and ask for {:.0f}% of the cluster's GPU time", 100 * *load);
  }
  inputs.notes.push_back(std::move(note));
}

Workload generate(const SimulateFlags& flags, const Plan& plan, const Inputs& inputs,
                  std::uint64_t seed) {
  Workload week = generate_workload(inputs.cluster, seed, *plan.mix);
  if (!flags.queues.empty()) adopt_queues(week, inputs.jobs.queues);
  return week;
}

}  // namespace

Inputs prepare_inputs(const SimulateFlags& flags, const Plan& plan) {
  Inputs inputs =
      read_inputs({flags.cluster, flags.jobs, flags.history, flags.queues, flags.columns});
  if (plan.mix) inputs.jobs = generate(flags, plan, inputs, flags.seed);
  if (plan.from || plan.until || flags.load) {
    const std::int64_t jobs = std::ssize(inputs.jobs.jobs);
    reshape(inputs.jobs, plan, flags.load);
    note_shape(inputs, jobs);
  }
  inputs.preemption = with_preempt_flag(inputs.preemption, flags.preempt);
  return inputs;
}

Workload another_week(const SimulateFlags& flags, const Plan& plan, const Inputs& inputs,
                      std::uint64_t seed) {
  Workload week = generate(flags, plan, inputs, seed);
  reshape(week, plan, flags.load);
  return week;
}

}  // namespace berth
