#include "berth/cli/simulate.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "berth/formats/event_log.hpp"
#include "berth/formats/inputs.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/named.hpp"
#include "berth/model/text.hpp"
#include "berth/os/output_file.hpp"
#include "berth/report/progress.hpp"
#include "berth/report/results.hpp"
#include "berth/sim/generate.hpp"

namespace berth {
namespace {

constexpr double kMaxFill = 100;
constexpr std::size_t kMisfitsShown = 5;

template <class Info>
const Info* choose(std::string_view flag, std::span<const Info> choices, std::string_view name) {
  if (const Info* info = find_named(choices, name)) return info;
  std::vector<std::string_view> names;
  for (const Info& info : choices) names.push_back(info.name);
  throw InputError(
      fmt::format("{}: {:?} is unknown; choose from {}", flag, name, fmt::join(names, ", ")));
}

Experiment plan(const SimulateFlags& flags) {
  if (flags.fill && (std::isnan(*flags.fill) || *flags.fill <= 0 || *flags.fill > kMaxFill)) {
    throw InputError(
        fmt::format("--fill: give a load above 0 and up to {}; 1.3 is 130% of capacity", kMaxFill));
  }
  Experiment experiment{.wait = !flags.no_wait,
                        .fill = flags.fill,
                        .regenerate = flags.jobs.empty(),
                        .seed = flags.seed,
                        .runs = flags.runs,
                        .explain = flags.explain,
                        .records_timeline = !flags.report.empty()};
  if (!flags.order.empty()) experiment.order = choose("--order", orders(), flags.order);
  for (const std::string& name : flags.policies) {
    const PolicyInfo* policy = choose("--policy", policies(), name);
    if (std::ranges::count(experiment.policies, policy) > 0) {
      throw InputError(fmt::format("--policy: {} is named twice", policy->name));
    }
    experiment.policies.push_back(policy);
  }
  return experiment;
}

void refuse_to_overwrite_inputs(const SimulateFlags& flags, std::string_view flag,
                                const std::string& output) {
  for (const std::string& input : {flags.cluster, flags.jobs, flags.history}) {
    std::error_code missing;
    if (std::filesystem::equivalent(input, output, missing)) {
      throw InputError(
          fmt::format("{}: {:?} is one of the inputs; name another file", flag, output));
    }
  }
}

void note(std::string_view text) { fmt::print(stderr, "berth: {}\n", text); }

void note_misfits(const Cluster& cluster, const Workload& workload) {
  const std::vector<Misfit> misfits = find_misfits(cluster, workload);
  std::int64_t others = 0;
  for (std::size_t i = 0; i < misfits.size(); ++i) {
    const auto& [first, jobs, reason] = misfits[i];
    if (i >= kMisfitsShown) {
      others += jobs;
      continue;
    }
    note(fmt::format("job {:?}{} can never fit: it asks for {}; even when empty the cluster has {}",
                     first->name, jobs > 1 ? fmt::format(" and {} like it", jobs - 1) : "",
                     describe(workload.demands[first->demand], cluster), reason));
  }
  if (others > 0) note(counted(others, "other job") + " can never fit; --log gives each reason");
}

}  // namespace

std::string run_simulate(const SimulateFlags& flags) {
  Experiment experiment = plan(flags);
  Inputs inputs = read_inputs({flags.cluster, flags.jobs, flags.history});
  std::ranges::for_each(inputs.notes, note);
  if (flags.jobs.empty()) inputs.jobs = generate_workload(inputs.cluster, flags.seed);
  if (!flags.history.empty()) experiment.history = &inputs.history;
  if (!flags.explain.empty() &&
      std::ranges::count(inputs.jobs.jobs, flags.explain, &TraceJob::name) == 0) {
    throw InputError(fmt::format("--explain: no job is named {:?}", flags.explain));
  }

  std::optional<EventLog> log;
  if (!flags.log.empty()) {
    refuse_to_overwrite_inputs(flags, "--log", flags.log);
    EventLog& events = log.emplace(flags.log);
    const bool several = experiment.policies.size() > 1 || experiment.runs > 1;
    experiment.observe = [&events, several](const PolicyInfo& policy, std::uint64_t seed) {
      if (several) events.begin_run(policy.name, seed);
      return &events;
    };
  }
  std::optional<OutputFile> report;
  if (!flags.report.empty()) {
    refuse_to_overwrite_inputs(flags, "--report", flags.report);
    if (flags.report == flags.log) throw InputError("--report: --log names that file too");
    report.emplace(flags.report);
  }
  std::optional<ProgressBar> bar;
  experiment.progress = [&drawn = bar.emplace()](double part) { drawn.advance(part); };
  const std::vector<PolicyResult> outcomes =
      run_experiment(inputs.cluster, inputs.jobs, experiment);
  bar.reset();
  if (log) log->commit();

  const auto met_a_misfit = [](const Outcome& run) { return run.never_fit > 0; };
  if (std::ranges::any_of(outcomes.front().runs, met_a_misfit))
    note_misfits(inputs.cluster, inputs.jobs);
  const Results results{inputs.cluster, inputs.jobs, experiment, outcomes};
  if (report) {
    report->write(format_html(results, {.cluster = flags.cluster, .jobs = flags.jobs}));
    report->commit();
  }
  return flags.json ? format_json(results) : format_text(results);
}

std::string simulate_help() {
  std::string text;
  const auto list = [&text](std::string_view title, auto choices) {
    text += fmt::format("{}:\n", title);
    for (const auto& choice : choices)
      text += fmt::format("  {:<16}{}\n", choice.name, choice.summary);
    text += '\n';
  };
  list("Policies", policies());
  list("Orders", orders());
  return text + R"(Examples:
  berth simulate --policy berth,binpack,spread
  berth simulate --cluster 128x8 --jobs jobs.csv --log events.jsonl
  berth simulate --cluster nodes.csv --jobs jobs.csv --fill 1.3 --policy berth,fgd --runs 10)";
}

}  // namespace berth
