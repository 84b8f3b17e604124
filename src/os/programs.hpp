#pragma once

// Running other programs. They are looked for on PATH, and no shell reads their arguments. None of
// this is safe beside other threads.

#include <chrono>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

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
  /// Both stdout and stderr.
  std::string text{};
  /// The exit code, or 128 plus the signal that ended it. Nothing if it had to be killed.
  std::optional<int> status{};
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
