#include <array>

#include "berth/cli/commands.hpp"

int main(int argc, char** argv) {
  const std::array commands{berth::kInspectInSibling, berth::kRecordInSibling,
                            berth::simulate_command(), berth::place_command(),
                            berth::kServeInSibling};
  return berth::run_command_line(commands, argc, argv);
}
