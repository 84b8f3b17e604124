#pragma once

#include <cstdint>

#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/tracker.hpp"
#include "berth/live/vitals.hpp"

namespace berth::kube {

enum class Seen : std::uint8_t {
  /// Where the API server says that pods are.
  kAsBound,
  /// Where berth has put them, or in a dry run would have.
  kAsPlaced,
};

/// Of the pool. It reads every pod.
live::Census take_census(const Mirror& mirror, const Tracker& tracker, const Settings& settings,
                         Seen seen);

}  // namespace berth::kube
