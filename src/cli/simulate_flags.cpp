#include <memory>

#include "berth/cli/commands.hpp"
#include "berth/cli/simulate.hpp"

namespace berth {
namespace {

constexpr int kMaxRuns = 100'000;

/// JSON's numbers hold no larger integer exactly.
constexpr std::int64_t kMaxSeed = std::int64_t{1} << 53;

void add_inputs(FlagSet& set, SimulateFlags& flags) {
  set.group("Inputs");
  set.value(
      {"--cluster", "C", "A CSV or YAML file, or as in 128x8, 32xdgx-h100, 128x8,leaf=16 or l40s"},
      flags.cluster);
  set.value({"--jobs", "FILE", "A CSV or YAML file; without it, a week is generated"}, flags.jobs);
  set.value({"--workload", "NAME", "The kind of week to generate"}, flags.workload);
  set.value({"--history", "FILE", "Earlier jobs, which a policy may study first"}, flags.history);
  set.value({"--queues", "FILE", "The queues' weights, guarantees and caps, in YAML"},
            flags.queues);
  set.repeated({"--column", "FIELD=HEADING[:UNIT]", "Where a file of jobs has this field"},
               flags.columns);
  set.value({"--from", "TIME", "Keep the jobs that arrive from this span or date on"}, flags.from);
  set.value({"--until", "TIME", "Keep the jobs that arrive before this span or date"}, flags.until);
  set.value({"--load", "FACTOR", "Divide the gaps between arrivals by this"}, flags.load);
}

void add_dump(FlagSet& set, SimulateFlags& flags) {
  set.group("When --cluster is a dump of kubectl's, or -");
  set.value({"--remaining", "SPAN", "How long its GPU jobs have left to run; for ever by default"},
            flags.remaining);
  set.toggle("--agreed-moves", flags.agreed_moves, "Move only pods that are marked berth/movable");
  set.value({"--pool", "SELECTOR", "The nodes to use, as for kubectl -l; all by default"},
            flags.pool);
  set.value({"--gpu-resource", "NAME", "What counts as a GPU; nvidia.com/gpu by default"},
            flags.gpu_resource);
  set.list({"--tiers", "LABEL[,LABEL...]", "The node labels of the network, the narrowest first"},
           flags.tiers);
}

void add_scheduling(FlagSet& set, SimulateFlags& flags) {
  set.group("Scheduling");
  set.list({"--policy", "P[,P...]", "The policies to compare; berth by default"}, flags.policies);
  set.value({"--order", "ORDER", "One queue order for all, in place of each policy's own"},
            flags.order);
  set.toggle("--preempt", flags.preempt, "Evict jobs for higher priorities and for guarantees");
  set.toggle("--defrag", flags.defrag, "Move running jobs to let waiting ones start");
  set.value(
      {"--move-budget", "PERCENT", "Of the cluster, the most moved in an hour; 25% by default"},
      flags.move_budget);
  set.number({"--free-nodes", "N", "Also move jobs to keep so many nodes free"}, flags.free_nodes,
             1, kMaxFreeNodes);
  set.value({"--restart-cost", "SPAN", "What a move or an eviction adds to a job; 300s by default"},
            flags.restart_cost);
}

void add_experiment(FlagSet& set, SimulateFlags& flags) {
  set.group("Experiment");
  set.value({"--sweep", "WAIT=SPAN",
             "Find how many nodes keep the mean, median, p95 or worst wait so short"},
            flags.sweep);
  set.value({"--fill", "LOAD", "Ignore times, and offer jobs up to this load"}, flags.fill);
  set.toggle("--no-wait", flags.no_wait, "Drop a job that fits nowhere on arrival");
  set.value({"--comm-share", "PERCENT", "Slow this part of a job's time by the bandwidth it lacks"},
            flags.comm_share);
  set.number({"--seed", "N", "The first run's seed"}, flags.seed, 0, kMaxSeed);
  set.number({"--runs", "N", "Runs of each policy, for confidence intervals"}, flags.runs, 1,
             kMaxRuns);
}

void add_outputs(FlagSet& set, SimulateFlags& flags) {
  set.group("Outputs");
  set.value({"--explain", "JOB", "Say why this job went where it did, or waited"}, flags.explain);
  set.value({"--log", "FILE", "Write every start, stop and drop as JSON Lines"}, flags.log);
  set.value({"--report", "FILE.html", "Write the results as a page with charts"}, flags.report);
  set.toggle("--json", flags.json, "Print the results as JSON");
}

}  // namespace

std::function<void()> declare_simulate(FlagSet& set, DumpReader read_dump) {
  const auto flags = std::make_shared<SimulateFlags>();
  add_inputs(set, *flags);
  add_dump(set, *flags);
  add_scheduling(set, *flags);
  add_experiment(set, *flags);
  add_outputs(set, *flags);
  set.footer(simulate_help());
  return [flags, read_dump] { print_results(run_simulate(*flags, read_dump)); };
}

Command simulate_command() {
  return {"simulate", "Compare policies on a cluster and its jobs",
          [](FlagSet& set) { return declare_simulate(set, nullptr); }};
}

}  // namespace berth
