// The rings that jobs get under churn, what minding links costs in waits and packing, and the time
// that it takes. docs/links.md explains the tables. With --choices, only the first is printed.

#include <array>
#include <ctime>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "berth/formats/inputs.hpp"
#include "support/data.hpp"
#include "support/link_churn.hpp"

namespace berth {
namespace {

constexpr int kJobs = 6000;
constexpr int kSeeds = 3;
constexpr std::array kMachines{"dgx-1", "bridged-pairs"};
constexpr std::array kNodes{1, 4, 16, 128};
/// The berth policy, on a cluster whose links it is not told.
constexpr std::string_view kBlind = "blind";
constexpr auto kPolicies =
    std::to_array<std::string_view>({"berth", "gpuallocator", "gpualloc-spread", "hami", kBlind});

std::vector<SizeMix> mixes() {
  return {{"mostly single", {{1, 80}, {2, 8}, {4, 7}, {8, 5}}},
          {"halving", {{1, 8}, {2, 4}, {4, 2}, {8, 1}}},
          {"even", {{1, 1}, {2, 1}, {4, 1}}},
          {"any size", {{1, 6}, {2, 4}, {3, 2}, {4, 3}, {5, 1}, {6, 1}, {8, 1}}},
          {"with shares", {{0.25, 3}, {0.5, 3}, {1, 4}, {2, 3}, {4, 2}}}};
}

double cpu_microseconds() { return 1e6 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Sums over runs.
struct Tally {
  double runs = 0;
  double jobs = 0;
  double workers = 0;
  double missed = 0;
  double hopeless = 0;
  double bandwidth = 0;
  double wait = 0;
  double allocated = 0;
  double microseconds = 0;

  double missed_percent() const { return 100 * missed / (workers - hopeless); }
  double ringless_percent() const { return 100 * (missed + hopeless) / workers; }
};
using Tallies = std::map<std::string_view, Tally>;

/// Runs each policy under its own queue order, and adds to each of `totals`.
void compare(const Cluster& cluster, const Workload& jobs, bool wait,
             std::initializer_list<Tallies*> totals) {
  Cluster unlinked = cluster;
  for (Node& node : unlinked.nodes) node.links = nullptr;
  for (const std::string_view name : kPolicies) {
    const PolicyInfo* policy = find_policy(name == kBlind ? "berth" : name);
    RingCount rings(*cluster.nodes.front().links);
    const double start = cpu_microseconds();
    const Outcome outcome = simulate(name == kBlind ? unlinked : cluster, jobs,
                                     {.policy = policy,
                                      .order = find_named(orders(), policy->order),
                                      .wait = wait,
                                      .observer = &rings});
    const double spent = cpu_microseconds() - start;
    for (Tallies* total : totals) {
      Tally& tally = (*total)[name];
      ++tally.runs;
      tally.jobs += static_cast<double>(jobs.jobs.size());
      tally.workers += rings.workers;
      tally.missed += rings.missed;
      tally.hopeless += rings.hopeless;
      tally.bandwidth += rings.bandwidth;
      tally.wait += outcome.wait_mean.value_or(0);
      tally.allocated += outcome.allocated_percent;
      tally.microseconds += spent;
    }
  }
}

using Rows = std::vector<std::pair<std::string, Tallies>>;

void print_table(std::string_view title, const Rows& rows, double (*figure)(const Tally&)) {
  fmt::print("\n{}\n\n| Case | {} |\n|---|--:|--:|--:|--:|--:|\n", title,
             fmt::join(kPolicies, " | "));
  for (const auto& [label, tallies] : rows) {
    fmt::print("| {} |", label);
    for (const std::string_view name : kPolicies) fmt::print(" {:.1f} |", figure(tallies.at(name)));
    fmt::print("\n");
  }
}

struct Results {
  Rows by_load;
  Rows by_mix;
  Rows overall;
  Rows without_waiting;
};

void run_churn(const char* machine, Results& results) {
  Tallies overall;
  std::map<std::string_view, Tallies> by_mix;
  for (const int nodes : kNodes) {
    const Cluster cluster = cluster_of(nodes, built_in(machine));
    const auto run = [&](Rows& rows, double load, bool wait) {
      Tallies& row =
          rows.emplace_back(fmt::format("{}x{}, {:.0f}%", nodes, machine, 100 * load), Tallies{})
              .second;
      for (const SizeMix& mix : mixes()) {
        for (int seed = 1; seed <= kSeeds; ++seed) {
          const Workload jobs = poisson_churn(cluster, mix, load, kJobs, seed);
          if (wait) compare(cluster, jobs, true, {&row, &overall, &by_mix[mix.name]});
          if (!wait) compare(cluster, jobs, false, {&row});
        }
      }
    };
    for (const double load : {0.5, 0.7, 0.85}) run(results.by_load, load, true);
    run(results.without_waiting, 1.1, false);
  }
  results.overall.emplace_back(machine, overall);
  for (const auto& [mix, tallies] : by_mix) {
    results.by_mix.emplace_back(fmt::format("{}, {}", machine, mix), tallies);
  }
}

void run_philly(const char* machine, const std::string& path, Results& results) {
  const Workload jobs = read_inputs({"80x8", path}).jobs;
  Tallies& row = results.by_load.emplace_back(fmt::format("Philly, {}", machine), Tallies{}).second;
  for (const int nodes : {76, 80, 84}) {
    compare(cluster_of(nodes, built_in(machine)), jobs, true, {&row});
  }
}

/// Each question is new: a quarter of the GPUs, at random, are busy.
void time_choice(std::string_view name, const LinkGraph& graph, int count) {
  constexpr int kQuestions = 200;
  std::mt19937_64 random(1);
  std::vector<GpuList> questions(kQuestions, first_gpus(graph.gpus));
  for (GpuList& free : questions) {
    std::ranges::shuffle(free, random);
    free.resize(graph.gpus - graph.gpus / 4);
    std::ranges::sort(free);
  }
  const double start = cpu_microseconds();
  Chooser chooser(graph);
  chooser.choose(first_gpus(graph.gpus), count);
  const double ready = cpu_microseconds();
  int exact = 0;
  for (const GpuList& free : questions) exact += chooser.choose(free, count).exact ? 1 : 0;
  const double each = (cpu_microseconds() - ready) / kQuestions;
  fmt::print("| {} of {} | {} | {:.1f} | {:.0f} | {}% |\n", count, graph.gpus, name, each,
             ready - start, 100 * exact / kQuestions);
}

void time_choices() {
  fmt::print("| GPUs | Links | µs a choice | µs for the first | Exact |\n|---|---|--:|--:|--:|\n");
  time_choice("gb200-nvl72", *built_in("gb200-nvl72"), 8);
  const auto board = built_in("dgx-1");
  const LinkGraph boards = graph_of(72, [&](int a, int b) {
    return a / 8 == b / 8 ? board->link(a % 8, b % 8) : nominal_link(Path::kSys);
  });
  time_choice("nine DGX-1 boards", boards, 8);
  for (const auto& [gpus, count] : {std::pair{72, 8}, {1024, 64}}) {
    time_choice("islands of 8", islands(gpus, 8), count);
    time_choice("islands of 8, 10% noise", islands(gpus, 8, 0.1), count);
    time_choice("one island, 10% noise", islands(gpus, gpus, 0.1), count);
  }
}

void compare_policies() {
  Results results;
  for (const char* machine : kMachines) {
    run_churn(machine, results);
    if (const auto path = shared_data("philly/philly.csv")) run_philly(machine, *path, results);
  }
  const auto missed = [](const Tally& it) { return it.missed_percent(); };
  print_table("Missed rings, %", results.by_load, missed);
  print_table("Missed rings by mix, %", results.by_mix, missed);
  print_table("Missed rings over all the churn, %", results.overall, missed);
  print_table("Without a ring, hopeless sizes included, %", results.overall,
              [](const Tally& it) { return it.ringless_percent(); });
  print_table("Share of the idle machine's ring bandwidth, %", results.overall,
              [](const Tally& it) { return 100 * it.bandwidth / it.workers; });
  print_table("Mean wait, minutes", results.by_load,
              [](const Tally& it) { return it.wait / it.runs / 60; });
  print_table("GPUs allocated where no job waits, %", results.without_waiting,
              [](const Tally& it) { return it.allocated / it.runs; });
  print_table("CPU time a job, the simulator's included, µs", results.overall,
              [](const Tally& it) { return it.microseconds / it.jobs; });
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  berth::time_choices();
  if (argc < 2 || std::string_view(argv[1]) != "--choices") berth::compare_policies();
}
