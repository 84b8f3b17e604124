#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth {

/// The flags of `berth simulate`, as typed.
struct SimulateFlags {
  std::string cluster = "demo";
  std::string jobs{};
  std::string history{};
  std::vector<std::string> policies{"berth"};
  std::string order{};
  std::optional<double> fill{};
  bool no_wait = false;
  std::uint64_t seed = 1;
  int runs = 1;
  std::string explain{};
  std::string log{};
  std::string report{};
  bool json = false;
};

/// Returns what goes to stdout. Throws `InputError` for whatever the user can mend.
std::string run_simulate(const SimulateFlags& flags);

/// The policies and orders, with examples, for --help.
std::string simulate_help();

}  // namespace berth
