#pragma once

namespace berth {

/// Whether progress can be drawn in place.
bool stderr_is_terminal();

}  // namespace berth
