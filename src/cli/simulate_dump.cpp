// `berth simulate` as `berth-live` has it, which can also read a dump.

#include "berth/cli/commands.hpp"
#include "berth/cli/serve_settings.hpp"
#include "berth/cli/simulate.hpp"
#include "berth/kube/survey/dump.hpp"

namespace berth {
namespace {

Snapshot read_simulated_dump(const SimulateFlags& flags) {
  return kube::read_dump(flags.cluster, make_settings({.pool = flags.pool,
                                                       .gpu_resource = flags.gpu_resource,
                                                       .tiers = flags.tiers}));
}

}  // namespace

Command simulate_command_with_dumps() {
  Command command = simulate_command();
  command.declare = [](FlagSet& set) { return declare_simulate(set, read_simulated_dump); };
  return command;
}

}  // namespace berth
