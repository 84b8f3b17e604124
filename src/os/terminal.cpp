#include "berth/os/terminal.hpp"

#include <unistd.h>

namespace berth {

bool stderr_is_terminal() { return ::isatty(STDERR_FILENO) == 1; }

}  // namespace berth
