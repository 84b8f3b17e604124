#include "berth/os/programs.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <thread>

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

/// Three times a table of the links between 1,024 GPUs.
constexpr std::size_t kMaxOutput = std::size_t{16} << 20;
/// A program's output closes a moment before it can be reaped.
constexpr std::chrono::microseconds kReapingPause{100};
/// Where glibc looks if PATH is not set.
constexpr const char* kDefaultPath = "/bin:/usr/bin";

std::vector<char*> argv_for(const Words& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

/// An inherited SIG_IGN for SIGCHLD would discard the children's exit codes.
class ExitCodesKept {
 public:
  ExitCodesKept() : before_(std::signal(SIGCHLD, SIG_DFL)) {}
  ExitCodesKept(const ExitCodesKept&) = delete;
  ExitCodesKept& operator=(const ExitCodesKept&) = delete;
  ~ExitCodesKept() { std::signal(SIGCHLD, before_); }

 private:
  void (*before_)(int);
};

/// Ours, with `changes` in place of any variables of the same names. It points into both.
std::vector<char*> environment_with(const Words& changes) {
  std::vector<char*> variables;
  const auto add_if_new = [&](const char* variable) {
    const std::string_view text = variable;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    const auto is_same = [&](std::string_view other) { return other.starts_with(name); };
    if (std::ranges::none_of(variables, is_same)) variables.push_back(const_cast<char*>(variable));
  };
  for (const std::string& change : std::views::reverse(changes)) add_if_new(change.c_str());
  for (char* const* variable = environ; *variable; ++variable) add_if_new(*variable);
  variables.push_back(nullptr);
  return variables;
}

void read_all(std::deque<Child>& children, Clock::time_point deadline) {
  std::vector<::pollfd> pipes(children.size());
  while (std::ranges::any_of(children, [](const Child& child) { return child.pipe() >= 0; })) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return;
    for (std::size_t i = 0; i < pipes.size(); ++i) pipes[i] = {children[i].pipe(), POLLIN, 0};
    ::poll(pipes.data(), pipes.size(), static_cast<int>(left.count()));
    for (std::size_t i = 0; i < pipes.size(); ++i) {
      if (pipes[i].revents != 0) children[i].read();
    }
  }
}

}  // namespace

CannotRun::CannotRun(const std::string& program, int error)
    : std::runtime_error(
          fmt::format("cannot run {:?}: {}", program, std::generic_category().message(error))),
      missing_(error == ENOENT) {}

Child::Child(const Words& words, Errors errors, const Words& environment) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw CannotRun(words.front(), errno);
  pipe_ = Descriptor(ends[0]);
  const Descriptor its_end(ends[1]);
  ::posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, its_end.number(), STDOUT_FILENO);
  if (errors == Errors::kCaptured) {
    ::posix_spawn_file_actions_adddup2(&actions, its_end.number(), STDERR_FILENO);
  }
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // libcurl's sockets would stay open in it.
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int error = ::posix_spawnp(&pid_, words.front().c_str(), &actions, nullptr,
                                   argv_for(words).data(), environment_with(environment).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw CannotRun(words.front(), error);
}

void Child::read() {
  if (!pipe_.read_into(output_.text) || is_flooded()) pipe_.close();
}

bool Child::is_flooded() const { return output_.text.size() > kMaxOutput; }

bool Child::has_ended() {
  int status = 0;
  if (!output_.status && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    output_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return output_.status.has_value();
}

void Child::kill() const {
  if (!output_.status) ::kill(pid_, SIGKILL);
}

std::optional<CannotRun> check_program(const std::string& program) {
  const bool is_path = program.find('/') != std::string::npos;
  std::vector<std::string> folders{""};
  if (!is_path) folders = absl::StrSplit(environment_variable("PATH").value_or(kDefaultPath), ':');
  int error = ENOENT;
  for (const std::string& folder : folders) {
    const std::filesystem::path path = std::filesystem::path(folder) / program;
    std::error_code unreached;
    const std::filesystem::file_status status = std::filesystem::status(path, unreached);
    if (is_regular_file(status)) {
      if (::access(path.c_str(), X_OK) == 0) return std::nullopt;
      error = errno;
    } else if (is_path) {
      error = is_directory(status) ? EISDIR : EACCES;
      if (unreached) error = unreached.value();
    }
  }
  return CannotRun(program, error);
}

std::vector<Output> run_together(std::span<const Words> programs, std::chrono::milliseconds limit) {
  const ExitCodesKept kept;
  const Clock::time_point deadline = Clock::now() + limit;
  std::deque<Child> children;
  for (const Words& words : programs) children.emplace_back(words);
  read_all(children, deadline);
  std::vector<Output> outputs;
  outputs.reserve(children.size());
  for (Child& child : children) {
    while (!child.is_flooded() && !child.has_ended() && Clock::now() < deadline) {
      std::this_thread::sleep_for(kReapingPause);
    }
    outputs.push_back(child.output());
  }
  return outputs;
}

void become(const Words& program) {
  const std::vector<char*> argv = argv_for(program);
  ::execvp(argv.front(), argv.data());
  throw CannotRun(program.front(), errno);
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? std::optional<std::string>(value) : std::nullopt;
}

void set_environment_variable(const char* name, const std::string& value) {
  if (::setenv(name, value.c_str(), 1) != 0) {
    throw std::system_error(errno, std::generic_category(), name);
  }
}

}  // namespace berth
