#include <array>
#include <cstdio>
#include <exception>

#include "berth/cli/commands.hpp"
#include "berth/model/input_error.hpp"

int main(int argc, char** argv) {
  try {
    return berth::run_command_line(std::array{berth::simulate_command()}, argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "berth: %s\n", error.what());
    return dynamic_cast<const berth::InputError*>(&error) ? berth::kExitBadInput
                                                          : berth::kExitFailure;
  }
}
