#pragma once

#include <chrono>
#include <stdexcept>
#include <thread>

namespace berth {

/// Calls `attempt` until it throws no `std::runtime_error`, and gives each one to `notice`. Once
/// `patience` has run out, the next is thrown on.
template <class Attempt, class Notice>
auto keep_trying(std::chrono::milliseconds patience, std::chrono::milliseconds pause,
                 Attempt attempt, Notice notice) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    try {
      return attempt();
    } catch (const std::runtime_error& error) {
      if (std::chrono::steady_clock::now() >= deadline) throw;
      notice(error);
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace berth
