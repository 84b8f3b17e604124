#pragma once

#include <chrono>

namespace berth::kube {

/// Pauses that double up to a limit. Each is cut by up to half at random, so that clients which
/// failed together do not come back together.
class Backoff {
 public:
  using Pause = std::chrono::milliseconds;

  constexpr Backoff(Pause first, Pause longest) : first_(first), longest_(longest), next_(first) {}

  Pause next();
  void reset() { next_ = first_; }

 private:
  Pause first_;
  Pause longest_;
  Pause next_;
};

/// From `least` to twice that, at random.
std::chrono::milliseconds jittered(std::chrono::milliseconds least);

}  // namespace berth::kube
