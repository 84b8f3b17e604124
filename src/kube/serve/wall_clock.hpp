#pragma once

#include <chrono>

#include "berth/kube/client/event_loop.hpp"
#include "berth/model/units.hpp"

namespace berth::kube {

/// Since 1970, as objects' times are. After its first reading it follows `Clock`, so it never
/// jumps.
inline Time wall_time() {
  using std::chrono::floor;
  static const auto offset =
      std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
  return floor<Time>(Clock::now().time_since_epoch() + offset);
}

}  // namespace berth::kube
