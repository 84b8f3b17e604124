#pragma once

// Each is defined in the file of its flags, such as simulate_flags.cpp.

#include "berth/cli/command_line.hpp"

namespace berth {

Command simulate_command();
Command place_command();

}  // namespace berth
