#pragma once

#include <algorithm>
#include <ctime>

#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {

/// This thread's. A process that was stopped or throttled has not worked the harder for it.
inline Clock::Duration cpu_time() {
  ::timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Clock::Duration(time.tv_nsec);
}

/// Keeps work that any change may call for to a small part of the driver's time, however large the
/// cluster and however busy.
class Pace {
 public:
  /// Between two turns it rests for `least_rest`, or so many times as long as the first one took.
  Pace(Time least_rest, int rest_per_work) : least_rest_(least_rest), ratio_(rest_per_work) {}

  /// `slower` stretches the part of the rest that depends on the work.
  Time due(int slower = 1) const {
    return ended_ + std::max(least_rest_, std::chrono::ceil<Time>(took_ * ratio_ * slower));
  }
  bool is_due(int slower = 1) const { return wall_time() >= due(slower); }

  void worked(Clock::Duration took) {
    ended_ = wall_time();
    took_ = took;
  }
  template <class Work>
  void work(const Work& work) {
    const Clock::Duration began = cpu_time();
    work();
    worked(cpu_time() - began);
  }

 private:
  Time least_rest_;
  int ratio_;
  Time ended_{};
  Clock::Duration took_{};
};

}  // namespace berth::kube
