#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

namespace berth {

/// Names one process, even once its id has gone to another. Unchanged by exec.
struct Process {
  int pid = 0;
  /// In clock ticks since boot.
  std::uint64_t started = 0;
  /// The inode of its pid namespace. Containers that start together have the same ids and ticks.
  std::uint64_t pid_namespace = 0;

  bool operator==(const Process&) const = default;
};

enum class ProcessState : std::uint8_t {
  /// It has ended, or /proc does not show it to us: it is another container's, or hidden.
  kUnseen,
  /// As by Ctrl-Z.
  kStopped,
  kRunning,
};

/// Throws `std::runtime_error` without /proc.
Process this_process();

ProcessState state_of(const Process& process);

/// Whether its id is of another pid namespace, and so means nothing here.
bool is_foreign(const Process& process);

/// This process's parent, its parent and so on, as far as /proc shows them.
std::vector<Process> ancestors();

/// Returns once any of the processes is unseen, or after `limit`.
void sleep_until_any_ends(std::span<const Process> processes, std::chrono::milliseconds limit);

}  // namespace berth
