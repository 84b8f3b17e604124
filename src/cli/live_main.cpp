#include <array>

#include "berth/cli/commands.hpp"

int main(int argc, char** argv) {
  const std::array commands{berth::inspect_command(), berth::record_command(),
                            berth::serve_command(), berth::simulate_command_with_dumps()};
  return berth::run_command_line(commands, argc, argv);
}
