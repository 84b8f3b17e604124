#pragma once

#include <chrono>
#include <mutex>

namespace berth {

/// A bar on stderr, which appears only on a terminal and only once the work has proved long. It
/// wipes itself when it ends. Safe to call from many threads.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Another `part` of the whole is done.
  void advance(double part);

 private:
  using Clock = std::chrono::steady_clock;

  const bool enabled_;
  const Clock::time_point began_ = Clock::now();
  std::mutex mutex_;
  Clock::time_point next_drawing_;
  double done_ = 0;
  bool drawn_ = false;
};

}  // namespace berth
