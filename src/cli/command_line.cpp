#include "berth/cli/command_line.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <system_error>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "berth/formats/message.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/programs.hpp"

namespace berth {
namespace {

template <class Value>
CLI::Option* add(CLI::App& command, const Flag& flag, Value& value) {
  return command.add_option(flag.name, value, flag.help)->type_name(flag.placeholder);
}

CLI::Validator not_empty() {
  return {[](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""};
}

/// CLI11 would read "010" as octal.
CLI::Validator in_decimal() {
  const auto rewrite = [](std::string& text) -> std::string {
    std::int64_t number = 0;
    if (!absl::SimpleAtoi(text, &number)) return echo(text) + " is not a whole number in range";
    text = std::to_string(number);
    return "";
  };
  return {rewrite, ""};
}

template <class Value, class Bound>
void add_number(CLI::App& command, const Flag& flag, Value& value, Bound least, Bound most) {
  CLI::Option* option = add(command, flag, value)
                            ->transform(in_decimal())
                            ->check(CLI::Range(least, most).description(""));
  if (static_cast<Bound>(value) >= least) option->capture_default_str();
}

/// Moves what follows "--" to `words`, and returns how many arguments are left. CLI11 must not see
/// them, as it takes "[a,b]" for a list and "++" for a mark of its own.
int take_rest(int argc, char** argv, std::vector<std::string>& words) {
  char** const end = argv + argc;
  char** const mark = std::find(argv, end, std::string_view("--"));
  if (mark == end) return argc;
  if (mark + 1 == end) throw InputError("nothing follows --; give a command, or leave it out");
  words.assign(mark + 1, end);
  return static_cast<int>(mark - argv);
}

/// Whatever else went wrong, such a word is the likely cause: the flags after it are its own.
void refuse_bare_command(const CLI::App& parser) {
  const std::vector<std::string> words = parser.remaining();
  if (words.empty() || words.front().starts_with('-')) return;
  throw InputError(fmt::format("{} is not a flag; if it starts a command, put -- before it",
                               echo(words.front())));
}

/// Links are followed, so `berth` alone need be on PATH.
[[noreturn]] void become_sibling(const char* name, int argc, char** argv) {
  Words words(argv, argv + argc);
  words.front() = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
  become(words);
}

int dispatch(std::span<const Command> commands, int argc, char** argv) {
  CLI::App app("berth gets more work out of the GPUs you already own.", "berth");
  app.set_version_flag("--version", "berth " BERTH_VERSION);
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, std::function<void()>> actions;
  const CLI::App* takes_rest = nullptr;
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    const bool is_named = argc > 1 && std::string_view(argv[1]) == command.name;
    if (command.sibling) {
      actions[parser] = [=] { become_sibling(command.sibling, argc, argv); };
      if (is_named) actions[parser]();
      continue;
    }
    FlagSet flags(*parser);
    actions[parser] = command.declare(flags);
    if (flags.rest() && is_named) {
      takes_rest = parser;
      argc = take_rest(argc, argv, *flags.rest());
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (takes_rest) refuse_bare_command(*takes_rest);
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kExitBadInput;
  }
  try {
    actions[app.get_subcommands().front()]();
  } catch (const Handoff& handoff) {
    become_sibling(handoff.sibling, argc, argv);
  }
  return 0;
}

}  // namespace

void FlagSet::group(const char* heading) { command_.option_defaults()->group(heading); }

void FlagSet::footer(const std::string& text) { command_.footer(text); }

void FlagSet::toggle(const char* name, bool& value, const char* help) {
  command_.add_flag(name, value, help);
}

void FlagSet::value(const Flag& flag, std::string& value) {
  add(command_, flag, value)->check(not_empty())->capture_default_str();
}

void FlagSet::value(const Flag& flag, std::optional<double>& value) {
  add(command_, flag, value)->check(not_empty());
}

void FlagSet::repeated(const Flag& flag, std::vector<std::string>& values) {
  add(command_, flag, values)->check(not_empty())->allow_extra_args(false);
}

void FlagSet::list(const Flag& flag, std::vector<std::string>& values) {
  add(command_, flag, values)->delimiter(',')->allow_extra_args(false);
}

void FlagSet::number(const Flag& flag, int& value, int least, int most) {
  add_number(command_, flag, value, least, most);
}

void FlagSet::number(const Flag& flag, std::uint64_t& value, std::int64_t least,
                     std::int64_t most) {
  add_number(command_, flag, value, least, most);
}

int run_command_line(std::span<const Command> commands, int argc, char** argv) {
  try {
    return dispatch(commands, argc, argv);
  } catch (const CannotRun& error) {
    print_note(error.what());
    return error.status();
  } catch (const std::exception& error) {
    print_note(error.what());
    return dynamic_cast<const InputError*>(&error) ? kExitBadInput : kExitFailure;
  }
}

void print_results(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the results");
  }
}

void print_note(std::string_view text) {
  std::fputs(fmt::format("berth: {}\n", text).c_str(), stderr);
}

}  // namespace berth
