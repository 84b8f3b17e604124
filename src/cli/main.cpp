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

void add_simulate(CLI::App& app, SimulateFlags& flags) {
  CLI::App& command = *app.add_subcommand("simulate", "Compare policies on a cluster and its jobs");
  // An empty name, as from an unset shell variable, must not pass for the default.
  const CLI::Validator named(
      [](const std::string& text) { return text.empty() ? "it is empty" : ""; }, "");
  const auto add_name = [&](const char* flag, std::string& value, const char* type,
                            const char* help) {
    return command.add_option(flag, value, help)->type_name(type)->check(named);
  };
  add_name("--cluster", flags.cluster, "C", "A CSV or YAML file, or NODESxGPUS such as 128x8")
      ->capture_default_str();
  add_name("--jobs", flags.jobs, "FILE", "A CSV or YAML file; without it, a week is generated");
  command.add_option("--policy", flags.policies, "The policies to compare; berth by default")
      ->type_name("P[,P...]")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_name("--history", flags.history, "FILE", "Earlier jobs, which a policy may study first");
  command.add_option("--fill", flags.fill, "Ignore times, and offer jobs up to this load")
      ->type_name("LOAD")
      ->check(named);
  command.add_flag("--no-wait", flags.no_wait, "Drop a job that fits nowhere on arrival");
  add_name("--order", flags.order, "ORDER",
           "One queue order for all, in place of each policy's own");
  command.add_option("--seed", flags.seed, "The first run's seed")
      ->type_name("N")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 53, "").description(""))
      ->capture_default_str();
  command.add_option("--runs", flags.runs, "Runs of each policy, for confidence intervals")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxRuns).description(""))
      ->capture_default_str();
  add_name("--explain", flags.explain, "JOB", "Say why this job went where it did, or waited");
  add_name("--log", flags.log, "FILE", "Write every start, stop and drop as JSON Lines");
  add_name("--report", flags.report, "FILE.html", "Write the results as a page with charts");
  command.add_flag("--json", flags.json, "Print the results as JSON");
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
