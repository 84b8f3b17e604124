#pragma once

#include "berth/os/descriptor.hpp"

namespace berth::live {

/// A descriptor that is readable from when it is set until it is cleared.
class Latch {
 public:
  /// Throws `std::system_error`.
  Latch();

  /// Safe in any thread, and in a signal handler.
  void set() const;
  void clear() const;
  int descriptor() const { return event_.number(); }

 private:
  Descriptor event_;
};

/// From now on, SIGTERM or SIGINT makes this descriptor readable, and a second of either ends the
/// process at once, with 128 plus its number. No signal is blocked, as children would inherit that.
int stop_signal();

}  // namespace berth::live
