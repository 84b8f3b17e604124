#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/cli/command_line.hpp"
#include "berth/model/snapshot.hpp"

namespace berth {

/// The flags of `berth simulate`, as typed. Empty text is a flag that was not given.
struct SimulateFlags {
  std::string cluster = "demo";
  std::string jobs{};
  std::string workload{};
  std::string history{};
  std::string queues{};
  std::vector<std::string> columns{};
  std::string from{};
  std::string until{};
  std::optional<double> load{};

  std::string remaining{};
  bool agreed_moves = false;
  std::string pool{};
  std::string gpu_resource{};
  std::vector<std::string> tiers{};

  std::vector<std::string> policies{"berth"};
  std::string order{};
  bool preempt = false;
  bool defrag = false;
  std::string move_budget{};
  int free_nodes = 0;
  std::string restart_cost{};

  std::optional<double> fill{};
  bool no_wait = false;
  std::string comm_share{};
  std::string sweep{};
  std::uint64_t seed = 1;
  int runs = 1;

  std::string explain{};
  std::string log{};
  std::string report{};
  bool json = false;
};

/// Of the dump that the flags name.
using DumpReader = Snapshot (*)(const SimulateFlags& flags);

/// Returns what goes to stdout. Throws `InputError` for whatever the user can mend, and `Handoff`
/// if there is a dump and no reader.
std::string run_simulate(const SimulateFlags& flags, DumpReader read_dump = nullptr);

/// As `Command::declare`.
std::function<void()> declare_simulate(FlagSet& set, DumpReader read_dump);

/// The policies, orders and workloads, with examples, for --help.
std::string simulate_help();

}  // namespace berth
