#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

/// Returns what goes to stdout. Throws `InputError` for whatever the user can mend.
std::string run_simulate(const SimulateFlags& flags);

/// The policies, orders and workloads, with examples, for --help.
std::string simulate_help();

}  // namespace berth
