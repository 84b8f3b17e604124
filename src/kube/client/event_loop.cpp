#include "berth/kube/client/event_loop.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <limits>
#include <system_error>

#include <sys/epoll.h>

namespace berth::kube {
namespace {

/// More than the client has connections. Any others are served in the next turn.
constexpr int kMostReady = 64;

}  // namespace

Clock::Time Clock::now() {
  ::timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Time(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

EventLoop::EventLoop() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_.is_open()) throw std::system_error(errno, std::generic_category(), "epoll_create1");
  // Unlike SIG_IGN, a handler does not pass to the programs that this one runs.
  std::signal(SIGPIPE, [](int) {});
}

int EventLoop::milliseconds_to_sleep() const {
  if (timers_.empty()) return -1;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - Clock::now());
  return static_cast<int>(
      std::clamp<std::int64_t>(left.count(), 0, std::numeric_limits<int>::max()));
}

// Each callback is copied before it is called, because it may destroy its owner.
void EventLoop::turn() {
  std::array<::epoll_event, kMostReady> events{};
  const int ready =
      ::epoll_wait(epoll_.number(), events.data(), kMostReady, milliseconds_to_sleep());
  for (int i = 0; i < ready; ++i) {
    const ::epoll_event event = events[static_cast<std::size_t>(i)];
    const auto found = listeners_.find(std::uint64_t{event.data.u64});
    if (found == listeners_.end()) continue;
    std::function(found->second->call_)(
        {.read = (event.events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0,
         .write = (event.events & EPOLLOUT) != 0});
  }

  // A timer that is set from here on is for no sooner than `now`, and so for the next turn.
  const Clock::Time now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first < now) {
    Timer& timer = *timers_.begin()->second;
    timer.cancel();
    std::function(timer.ring_)();
  }
}

void Timer::set(Clock::Time time) {
  cancel();
  entry_ = loop_.timers_.emplace(std::max(time, Clock::now()), this);
}

void Timer::cancel() {
  if (entry_) loop_.timers_.erase(*entry_);
  entry_.reset();
}

Listener::Listener(EventLoop& loop, int descriptor, Ready wanted, std::function<void(Ready)> call)
    : loop_(loop), descriptor_(descriptor), serial_(++loop.last_listener_), call_(std::move(call)) {
  ::epoll_event event{.events = (wanted.read ? EPOLLIN : 0U) | (wanted.write ? EPOLLOUT : 0U),
                      .data = {.u64 = serial_}};
  if (::epoll_ctl(loop_.epoll_.number(), EPOLL_CTL_ADD, descriptor_, &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "epoll_ctl");
  }
  loop_.listeners_.emplace(serial_, this);
}

Listener::~Listener() {
  ::epoll_ctl(loop_.epoll_.number(), EPOLL_CTL_DEL, descriptor_, nullptr);
  loop_.listeners_.erase(serial_);
}

}  // namespace berth::kube
