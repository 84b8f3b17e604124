#include "berth/cli/simulate.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "berth/cli/choices.hpp"
#include "berth/cli/commands.hpp"
#include "berth/cli/conflicts.hpp"
#include "berth/cli/prepare.hpp"
#include "berth/cli/present.hpp"
#include "berth/formats/event_log.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/text.hpp"
#include "berth/os/output_file.hpp"
#include "berth/report/progress.hpp"
#include "berth/report/results.hpp"
#include "berth/report/sweep.hpp"
#include "berth/sim/cluster_scale.hpp"

namespace berth {
namespace {

constexpr std::size_t kMisfitsShown = 5;

void note_misfits(const Cluster& cluster, const Workload& workload) {
  const std::vector<Misfit> misfits = find_misfits(cluster, workload);
  std::int64_t others = 0;
  for (std::size_t i = 0; i < misfits.size(); ++i) {
    const auto& [first, jobs, reason, is_over_quota] = misfits[i];
    if (i >= kMisfitsShown) {
      others += jobs;
      continue;
    }
    print_note(fmt::format("job {:?}{} can never fit: it asks for {}; {}{}", first->name,
                           jobs > 1 ? fmt::format(" and {} like it", jobs - 1) : "",
                           describe(workload.demands[first->demand], cluster),
                           is_over_quota ? "" : "even when empty the cluster has ", reason));
  }
  if (others > 0)
    print_note(counted(others, "other job") + " can never fit; --log gives each reason");
}

/// What `work` returns when given `experiment` with a progress bar.
template <class Work>
auto with_progress(Experiment experiment, Work work) {
  ProgressBar bar;
  experiment.progress = [&bar](double part) { bar.advance(part); };
  return work(experiment);
}

std::string find_capacity(const SimulateFlags& flags, const Inputs& inputs,
                          const Experiment& experiment, const WaitGoal& goal) {
  const std::vector<Search> searches = with_progress(experiment, [&](const Experiment& shown) {
    return sweep(inputs.cluster, inputs.jobs, shown, goal);
  });
  if (const auto& [nodes, largest] = *searches.front().trials.rbegin(); largest.never_fit > 0) {
    note_misfits(ClusterScale(inputs.cluster).with_nodes(nodes), inputs.jobs);
  }
  const SweepResults results{experiment, goal, searches};
  return flags.json ? format_json(results) : format_text(results);
}

std::string compare_policies(const SimulateFlags& flags, const Inputs& inputs,
                             Experiment experiment) {
  std::optional<EventLog> log;
  if (!flags.log.empty()) {
    EventLog& events = log.emplace(flags.log);
    const bool several = experiment.policies.size() > 1 || experiment.runs > 1;
    experiment.observe = [&events, several](const PolicyInfo& policy, std::uint64_t seed) {
      if (several) events.begin_run(policy.name, seed);
      return &events;
    };
  }
  std::optional<OutputFile> report;
  if (!flags.report.empty()) report.emplace(flags.report);
  std::vector<PolicyResult> outcomes = with_progress(experiment, [&](const Experiment& shown) {
    return run_experiment(inputs.cluster, inputs.jobs, shown);
  });
  if (log) log->commit();

  const auto met_a_misfit = [](const Outcome& run) { return run.never_fit > 0; };
  if (std::ranges::any_of(outcomes.front().runs, met_a_misfit))
    note_misfits(inputs.cluster, inputs.jobs);
  const bool has_recorded = inputs.jobs.past.is_comparable && experiment.queues();
  if (has_recorded) {
    outcomes.push_back(recorded_result(inputs.cluster, inputs.jobs, outcomes.front()));
  }
  const std::span<const PolicyResult> rows = outcomes;
  const Results results{inputs.cluster, inputs.jobs, experiment,
                        rows.first(experiment.policies.size()),
                        rows.first(has_recorded ? rows.size() : 0)};
  if (report) {
    report->write(format_html(results, {.cluster = flags.cluster, .jobs = flags.jobs}));
    report->commit();
  }
  return flags.json ? format_json(results) : format_text(results);
}

}  // namespace

std::string run_simulate(const SimulateFlags& flags, DumpReader read_dump) {
  const bool has_dump = starts_from_dump(flags);
  refuse_conflicts(flags, has_dump);
  Plan plan = make_plan(flags);
  if (has_dump && !read_dump) throw Handoff(kLiveProgram);
  if (has_dump) plan.mix = nullptr;
  const Inputs inputs =
      has_dump ? inputs_from(read_dump(flags), flags) : prepare_inputs(flags, plan);
  std::ranges::for_each(inputs.notes, print_note);
  if (!flags.explain.empty() &&
      std::ranges::count(inputs.jobs.jobs, flags.explain, &TraceJob::name) == 0) {
    throw InputError(fmt::format("--explain: no job is named {:?}", flags.explain));
  }
  if (!flags.restart_cost.empty() && !flags.defrag && !inputs.preemption.any()) {
    throw InputError(
        "--restart-cost does nothing without --defrag or --preempt; add one, or leave it out");
  }
  if (!flags.comm_share.empty() && !inputs.cluster.has_links_or_tiers()) {
    throw InputError(
        "--comm-share does nothing on a cluster without links or tiers; use one such as "
        "32xdgx-h100 or 128x8,leaf=16, or leave it out");
  }

  Experiment& experiment = plan.experiment;
  experiment.preemption = inputs.preemption;
  if (plan.mix) {
    experiment.regenerate = [&](std::uint64_t seed) {
      return another_week(flags, plan, inputs, seed);
    };
  }
  if (!flags.history.empty()) experiment.history = &inputs.history;
  return plan.sweep ? find_capacity(flags, inputs, experiment, *plan.sweep)
                    : compare_policies(flags, inputs, experiment);
}

std::string simulate_help() {
  const std::string text = list_choices("Policies", policies()) + list_choices("Orders", orders()) +
                           list_choices("Workloads", mixes());
  return text + R"(Examples:
  berth simulate --policy berth,binpack,spread
  berth simulate --cluster 128x8 --jobs jobs.csv --log events.jsonl
  berth simulate --cluster 80x8 --jobs jobs.csv --queues queues.yaml --preempt --defrag
  berth simulate --cluster 80x8 --jobs trace.csv.gz --column submit=start_ts:ms --sweep p95=1h
  berth simulate --cluster dump.json --defrag
  berth simulate --cluster nodes.csv --jobs jobs.csv --fill 1.3 --policy berth,fgd --runs 10)";
}

}  // namespace berth
