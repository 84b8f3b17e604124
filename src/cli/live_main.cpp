#include <array>

#include "berth/cli/commands.hpp"

int main(int argc, char** argv) {
  return berth::run_command_line(std::array{berth::inspect_command(), berth::serve_command()}, argc,
                                 argv);
}
