#include <cerrno>
#include <cstdio>
#include <exception>
#include <string>
#include <system_error>

#include <CLI/CLI.hpp>

#include "berth/cli/simulate.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;
constexpr int kMaxRuns = 100'000;
constexpr int kMaxFreeNodes = 100'000;

/// Empty text, as from an unset shell variable, must not pass for the default.
template <class Value>
CLI::Option* add_value(CLI::App& command, const char* flag, Value& value, const char* type,
                       const char* help) {
  const CLI::Validator given(
      [](const std::string& text) { return text.empty() ? "it is empty" : ""; }, "");
  return command.add_option(flag, value, help)->type_name(type)->check(given);
}

void add_inputs(CLI::App& command, SimulateFlags& flags) {
  command.option_defaults()->group("Inputs");
  add_value(command, "--cluster", flags.cluster, "C",
            "A CSV or YAML file, NODESxGPUS such as 128x8, or l40s")
      ->capture_default_str();
  add_value(command, "--jobs", flags.jobs, "FILE",
            "A CSV or YAML file; without it, a week is generated");
  add_value(command, "--workload", flags.workload, "NAME", "The kind of week to generate");
  add_value(command, "--history", flags.history, "FILE",
            "Earlier jobs, which a policy may study first");
  add_value(command, "--queues", flags.queues, "FILE",
            "The queues' weights, guarantees and caps, in YAML");
  add_value(command, "--column", flags.columns, "FIELD=HEADING[:UNIT]",
            "Where a file of jobs has this field")
      ->allow_extra_args(false);
  add_value(command, "--from", flags.from, "TIME",
            "Keep the jobs that arrive from this span or date on");
  add_value(command, "--until", flags.until, "TIME",
            "Keep the jobs that arrive before this span or date");
  add_value(command, "--load", flags.load, "FACTOR", "Divide the gaps between arrivals by this");
}

void add_scheduling(CLI::App& command, SimulateFlags& flags) {
  command.option_defaults()->group("Scheduling");
  command.add_option("--policy", flags.policies, "The policies to compare; berth by default")
      ->type_name("P[,P...]")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_value(command, "--order", flags.order, "ORDER",
            "One queue order for all, in place of each policy's own");
  command.add_flag("--preempt", flags.preempt,
                   "Evict jobs for higher priorities and for guarantees");
  command.add_flag("--defrag", flags.defrag, "Move running jobs to let waiting ones start");
  add_value(command, "--move-budget", flags.move_budget, "PERCENT",
            "Of the cluster, the most moved in an hour; 25% by default");
  command.add_option("--free-nodes", flags.free_nodes, "Also move jobs to keep so many nodes free")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxFreeNodes).description(""));
  add_value(command, "--restart-cost", flags.restart_cost, "SPAN",
            "What a move or an eviction adds to a job; 300s by default");
}

void add_experiment(CLI::App& command, SimulateFlags& flags) {
  command.option_defaults()->group("Experiment");
  add_value(command, "--sweep", flags.sweep, "WAIT=SPAN",
            "Find how many nodes keep the mean, median, p95 or worst wait so short");
  add_value(command, "--fill", flags.fill, "LOAD", "Ignore times, and offer jobs up to this load");
  command.add_flag("--no-wait", flags.no_wait, "Drop a job that fits nowhere on arrival");
  command.add_option("--seed", flags.seed, "The first run's seed")
      ->type_name("N")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 53, "").description(""))
      ->capture_default_str();
  command.add_option("--runs", flags.runs, "Runs of each policy, for confidence intervals")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxRuns).description(""))
      ->capture_default_str();
}

void add_outputs(CLI::App& command, SimulateFlags& flags) {
  command.option_defaults()->group("Outputs");
  add_value(command, "--explain", flags.explain, "JOB",
            "Say why this job went where it did, or waited");
  add_value(command, "--log", flags.log, "FILE", "Write every start, stop and drop as JSON Lines");
  add_value(command, "--report", flags.report, "FILE.html",
            "Write the results as a page with charts");
  command.add_flag("--json", flags.json, "Print the results as JSON");
}

void add_simulate(CLI::App& app, SimulateFlags& flags) {
  CLI::App& command = *app.add_subcommand("simulate", "Compare policies on a cluster and its jobs");
  add_inputs(command, flags);
  add_scheduling(command, flags);
  add_experiment(command, flags);
  add_outputs(command, flags);
  command.footer(simulate_help());
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the results");
  }
}

int run(int argc, char** argv) {
  CLI::App app("berth gets more work out of the GPUs you already own.", "berth");
  app.set_version_flag("--version", "berth " BERTH_VERSION);
  SimulateFlags simulate;
  add_simulate(app, simulate);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kBadInput;
  }
  print(run_simulate(simulate));
  return 0;
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  try {
    return berth::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "berth: %s\n", error.what());
    return dynamic_cast<const berth::InputError*>(&error) ? berth::kBadInput : berth::kFailure;
  }
}
