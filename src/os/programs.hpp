#pragma once

// Running other programs. They are looked for on PATH, and no shell reads their arguments. A
// `Child` is safe beside threads that leave the environment alone and open everything with
// O_CLOEXEC. It inherits the signal mask of the thread that starts it. The rest is not safe beside
// other threads.

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "berth/os/descriptor.hpp"

namespace berth {

/// A program's name, then its arguments.
using Words = std::vector<std::string>;

class CannotRun : public std::runtime_error {
 public:
  /// `error` is a value of `errno`.
  CannotRun(const std::string& program, int error);

  bool is_missing() const { return missing_; }
  /// What a shell exits with in this case.
  int status() const { return missing_ ? 127 : 126; }

 private:
  bool missing_;
};

/// Why `program` cannot be run, as far as can be told without trying.
std::optional<CannotRun> check_program(const std::string& program);

struct Output {
  /// Stdout, and stderr if that is captured.
  std::string text{};
  /// The exit code, or 128 plus the signal that ended it. Nothing if it had to be killed.
  std::optional<int> status{};
};

/// A program that runs beside this one, with nothing to read.
class Child {
 public:
  enum class Errors : std::uint8_t { kCaptured, kShown };

  /// `environment` holds "NAME=value" words, to add to ours. Throws `CannotRun`.
  explicit Child(const Words& words, Errors errors = Errors::kCaptured,
                 const Words& environment = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Does not wait: a program that is stuck in a driver outlives even SIGKILL.
  ~Child() { kill(); }

  /// Negative once there is no more to read.
  int pipe() const { return pipe_.number(); }
  /// Blocks unless the pipe is ready.
  void read();
  /// It wrote so much that the pipe was closed.
  bool is_flooded() const;
  /// Does not wait. SIGCHLD must not be ignored.
  bool has_ended();
  void kill() const;

  const Output& output() const { return output_; }

 private:
  int pid_ = 0;
  Descriptor pipe_;
  Output output_;
};

/// Runs all the programs at once, with nothing to read, and kills any that outlasts `limit` or
/// writes without end. Throws `CannotRun`.
std::vector<Output> run_together(std::span<const Words> programs, std::chrono::milliseconds limit);

/// Replaces this process with the program, which keeps its id, descriptors and signal settings.
/// Throws `CannotRun`.
[[noreturn]] void become(const Words& program);

std::optional<std::string> environment_variable(const char* name);
void set_environment_variable(const char* name, const std::string& value);

}  // namespace berth
