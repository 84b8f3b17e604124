#include "berth/live/stop_signal.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include <sys/eventfd.h>

namespace berth::live {
namespace {

const Latch& stop_latch() {
  static const Latch latch;
  return latch;
}

void on_stop_signal(int number) {
  static constinit std::atomic_flag has_come;
  // Raising it again would not do: the first process of a container is spared default actions.
  if (has_come.test_and_set()) ::_exit(128 + number);
  const int error = errno;
  stop_latch().set();
  errno = error;
}

}  // namespace

Latch::Latch() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_.is_open()) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Latch::set() const { ::eventfd_write(event_.number(), 1); }

void Latch::clear() const {
  ::eventfd_t count = 0;
  ::eventfd_read(event_.number(), &count);
}

int stop_signal() {
  const int descriptor = stop_latch().descriptor();
  struct ::sigaction action{};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGTERM, SIGINT}) ::sigaction(number, &action, nullptr);
  return descriptor;
}

}  // namespace berth::live
