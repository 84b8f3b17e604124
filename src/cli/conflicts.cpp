#include "berth/cli/conflicts.hpp"

#include <filesystem>
#include <initializer_list>
#include <string_view>

#include <fmt/format.h>

#include "berth/model/input_error.hpp"
#include "berth/os/output_file.hpp"

namespace berth {
namespace {

struct Flag {
  std::string_view name;
  bool is_given;
};

void exclude(Flag mode, std::string_view reason, std::initializer_list<Flag> others) {
  for (const Flag& other : others) {
    if (!mode.is_given || !other.is_given) continue;
    throw InputError(fmt::format("{} does not go with {}, {}; leave one of them out", other.name,
                                 mode.name, reason));
  }
}

void require(Flag flag, Flag needed) {
  if (!flag.is_given || needed.is_given) return;
  throw InputError(
      fmt::format("{} does nothing without {}; add that, or leave it out", flag.name, needed.name));
}

void refuse_idle_flags(const SimulateFlags& flags) {
  const Flag fill{"--fill", flags.fill.has_value()};
  const Flag no_wait{"--no-wait", flags.no_wait};
  const Flag defrag{"--defrag", flags.defrag};
  const Flag sweep{"--sweep", !flags.sweep.empty()};
  for (const Flag& mode : {fill, no_wait}) {
    exclude(mode, "where no job waits",
            {{"--order", !flags.order.empty()},
             {"--queues", !flags.queues.empty()},
             {"--preempt", flags.preempt},
             defrag,
             sweep});
  }
  exclude(fill, "which sets the load itself", {{"--load", flags.load.has_value()}});
  exclude(fill, "where no job ends", {{"--comm-share", !flags.comm_share.empty()}});
  exclude(sweep, "which runs on many clusters",
          {{"--log", !flags.log.empty()},
           {"--report", !flags.report.empty()},
           {"--explain", !flags.explain.empty()}});
  exclude({"--jobs", !flags.jobs.empty()}, "which gives the jobs",
          {{"--workload", !flags.workload.empty()}});
  require({"--move-budget", !flags.move_budget.empty()}, defrag);
  require({"--free-nodes", flags.free_nodes > 0}, defrag);
  require({"--column", !flags.columns.empty()},
          {"--jobs or --history", !flags.jobs.empty() || !flags.history.empty()});
}

void refuse_against_dump(const SimulateFlags& flags, bool has_dump) {
  const Flag dump{"a dump as --cluster", has_dump};
  exclude(dump, "whose jobs and nodes are as they are",
          {{"--workload", !flags.workload.empty()},
           {"--fill", flags.fill.has_value()},
           {"--sweep", !flags.sweep.empty()},
           {"--load", flags.load.has_value()},
           {"--from", !flags.from.empty()},
           {"--until", !flags.until.empty()}});
  const Flag agreed{"--agreed-moves", flags.agreed_moves};
  for (const Flag& flag : {Flag{"--remaining", !flags.remaining.empty()},
                           agreed,
                           {"--pool", !flags.pool.empty()},
                           {"--gpu-resource", !flags.gpu_resource.empty()},
                           {"--tiers", !flags.tiers.empty()}}) {
    require(flag, dump);
  }
  require(agreed, {"--defrag", flags.defrag});
}

void refuse_overwrites(const SimulateFlags& flags) {
  for (const auto& [flag, output] : {std::pair("--log", flags.log), {"--report", flags.report}}) {
    for (const std::string& input : {flags.cluster, flags.jobs, flags.history, flags.queues}) {
      // A cluster's short form is no file.
      std::error_code unknown;
      if (!std::filesystem::exists(input, unknown) || !is_same_file(input, output)) continue;
      throw InputError(
          fmt::format("{}: {:?} is one of the inputs; name another file", flag, output));
    }
  }
  if (is_same_file(flags.log, flags.report)) {
    throw InputError("--report: --log names that file too; name another");
  }
}

}  // namespace

void refuse_conflicts(const SimulateFlags& flags, bool has_dump) {
  refuse_against_dump(flags, has_dump);
  refuse_idle_flags(flags);
  refuse_overwrites(flags);
}

}  // namespace berth
