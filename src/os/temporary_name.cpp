#include "berth/os/temporary_name.hpp"

#include <csignal>
#include <mutex>
#include <random>

#include <fmt/format.h>
#include <unistd.h>

namespace berth {
namespace {

/// Slots are reused but never freed, so that a signal handler can walk them without a lock.
struct Slot {
  std::atomic<const char*> path;
  Slot* next;
};

std::atomic<Slot*> slots;
std::atomic<bool> dying;

void remove_all_and_die(int signal) {
  dying = true;
  for (const Slot* slot = slots; slot; slot = slot->next) {
    if (const char* path = slot->path) ::unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void catch_fatal_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ}) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = remove_all_and_die;
    ::sigfillset(&action.sa_mask);
    ::sigaction(signal, &action, nullptr);
  }
}

std::atomic<const char*>* enrol(const char* path) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  catch_fatal_signals();
  for (Slot* slot = slots; slot; slot = slot->next) {
    const char* vacant = nullptr;
    if (slot->path.compare_exchange_strong(vacant, path)) return &slot->path;
  }
  slots = new Slot{path, slots};
  return &slots.load()->path;
}

/// Holds this thread still while a handler on another one ends the process.
void wait_if_dying() {
  while (dying) ::pause();
}

std::string fresh_name() {
  std::random_device random;
  return fmt::format(".berth-{:08x}{:08x}.tmp", random(), random());
}

}  // namespace

TemporaryName::TemporaryName(const std::filesystem::path& folder)
    : path_(folder / fresh_name()), slot_(enrol(path_.c_str())) {
  wait_if_dying();  // The handler may have passed this slot already.
}

TemporaryName::~TemporaryName() {
  ::unlink(c_str());
  *slot_ = nullptr;
  wait_if_dying();  // The handler may still be reading the path.
}

}  // namespace berth
