#pragma once

// One thread's loop. Everything in this folder belongs to one loop and its thread, calls back only
// from within `turn`, and must end before the loop does. No callback may throw or call `turn`.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "berth/os/descriptor.hpp"

namespace berth::kube {

/// Never set, and counts on while the process is stopped or the machine suspended.
struct Clock {
  using Duration = std::chrono::nanoseconds;
  using Time = std::chrono::time_point<Clock, Duration>;

  static Time now();
};

class Timer;
class Listener;

class EventLoop {
 public:
  /// Has the process ignore SIGPIPE, which a write to a dead connection would raise.
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// Sleeps until a descriptor is ready, a timer is due or a signal is handled, and runs the
  /// callbacks of all that then is.
  void turn();

 private:
  friend Timer;
  friend Listener;
  using Timers = std::multimap<Clock::Time, Timer*>;

  int milliseconds_to_sleep() const;

  Descriptor epoll_;
  Timers timers_;
  /// By a serial number, because a descriptor's own may pass to another within one turn.
  std::map<std::uint64_t, Listener*> listeners_;
  std::uint64_t last_listener_ = 0;
};

/// Rings once each time it is set, unless it ends first. Its callback may destroy it.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> ring) : loop_(loop), ring_(std::move(ring)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Replaces any earlier setting. Timers that are overdue ring in the order they were set.
  void set(Clock::Time time);
  void set_in(Clock::Duration pause) { set(Clock::now() + pause); }
  void set_now() { set({}); }
  void cancel();

 private:
  friend EventLoop;

  EventLoop& loop_;
  std::function<void()> ring_;
  std::optional<EventLoop::Timers::iterator> entry_;
};

/// Calls back for as long as a descriptor is ready. Its callback may destroy it.
class Listener {
 public:
  /// An error or a hang-up counts as readable.
  struct Ready {
    bool read = false;
    bool write = false;
  };

  /// Throws `std::system_error`.
  Listener(EventLoop& loop, int descriptor, Ready wanted, std::function<void(Ready)> call);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  friend EventLoop;

  EventLoop& loop_;
  int descriptor_;
  std::uint64_t serial_;
  std::function<void(Ready)> call_;
};

}  // namespace berth::kube
