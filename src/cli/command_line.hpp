#pragma once

// CLI11 takes longer to compile than any file of ours, so only command_line.cpp includes it.

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
}

namespace berth {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;

struct Flag {
  const char* name = "";
  /// Stands for the value in --help.
  const char* placeholder = "";
  const char* help = "";
};

/// Binds a command's flags to variables. A value that a variable already has is its default.
class FlagSet {
 public:
  explicit FlagSet(CLI::App& command) : command_(command) {}

  /// The heading in --help of the flags that follow.
  void group(const char* heading);
  void footer(const std::string& text);

  void toggle(const char* name, bool& value, const char* help);
  /// These refuse empty text, as from an unset shell variable, which must not pass for the default.
  void value(const Flag& flag, std::string& value);
  void value(const Flag& flag, std::optional<double>& value);
  void repeated(const Flag& flag, std::vector<std::string>& values);
  /// Repeated, or with commas between.
  void list(const Flag& flag, std::vector<std::string>& values);
  void number(const Flag& flag, int& value, int least, int most);
  void number(const Flag& flag, std::uint64_t& value, std::int64_t least, std::int64_t most);
  /// The words after the first "--", just as they were typed.
  void rest(std::vector<std::string>& words) { rest_ = &words; }

  /// Null if the command takes none.
  std::vector<std::string>* rest() const { return rest_; }

 private:
  CLI::App& command_;
  std::vector<std::string>* rest_ = nullptr;
};

struct Command {
  const char* name = "";
  const char* summary = "";
  /// Declares the flags, and returns what runs the command once they are set.
  std::function<void()> (*declare)(FlagSet& flags) = nullptr;
  /// In place of `declare`: the program, in the same folder as this one, that runs the command.
  const char* sibling = nullptr;
};

/// Thrown by a command that has done nothing yet, to have it run by that sibling in its place.
struct Handoff : std::exception {
  explicit Handoff(const char* to) : sibling(to) {}

  const char* sibling;
};

/// Runs the command that the arguments name, and returns the exit code. What it throws is printed.
int run_command_line(std::span<const Command> commands, int argc, char** argv);

/// Writes to stdout, or throws `std::system_error`.
void print_results(std::string_view text);

/// Writes a line to stderr, under the program's name.
void print_note(std::string_view text);

}  // namespace berth
