#include <array>
#include <exception>

#include "berth/cli/commands.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/programs.hpp"

int main(int argc, char** argv) {
  try {
    return berth::run_command_line(std::array{berth::simulate_command(), berth::place_command()},
                                   argc, argv);
  } catch (const berth::CannotRun& error) {
    berth::print_note(error.what());
    return error.status();
  } catch (const std::exception& error) {
    berth::print_note(error.what());
    return dynamic_cast<const berth::InputError*>(&error) ? berth::kExitBadInput
                                                          : berth::kExitFailure;
  }
}
