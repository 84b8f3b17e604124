#include "berth/os/process.hpp"

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "berth/os/descriptor.hpp"

namespace berth {
namespace {

/// In proc(5)'s list for "stat", the state is field 3, the parent 4 and the start 22.
constexpr std::size_t kStateToStart = 19;

struct Stat {
  Process process{};
  char state = 0;
  int parent = 0;
};

/// Zero on a kernel that has no pid namespaces.
std::uint64_t own_pid_namespace() {
  struct stat link{};
  return ::stat("/proc/self/ns/pid", &link) == 0 ? link.st_ino : 0;
}

std::optional<Stat> read_stat(const std::string& pid) {
  const Descriptor file(::open(("/proc/" + pid + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (!file.read_into(text)) return std::nullopt;
  // The name before the state is in brackets, and may hold anything.
  const std::vector<std::string> fields = absl::StrSplit(text.substr(text.rfind(')') + 2), ' ');
  Stat stat{.process = {.pid_namespace = own_pid_namespace()}, .state = fields.front()[0]};
  if (fields.size() <= kStateToStart || !absl::SimpleAtoi(fields[1], &stat.parent) ||
      !absl::SimpleAtoi(text.substr(0, text.find(' ')), &stat.process.pid) ||
      !absl::SimpleAtoi(fields[kStateToStart], &stat.process.started)) {
    return std::nullopt;
  }
  return stat;
}

}  // namespace

Process this_process() {
  const std::optional<Stat> stat = read_stat("self");
  if (!stat) throw std::runtime_error("cannot read /proc/self/stat; mount /proc");
  return stat->process;
}

ProcessState state_of(const Process& process) {
  const std::optional<Stat> stat = read_stat(std::to_string(process.pid));
  if (!stat || stat->process != process || stat->state == 'Z' || stat->state == 'X') {
    return ProcessState::kUnseen;
  }
  return stat->state == 'T' ? ProcessState::kStopped : ProcessState::kRunning;
}

bool is_foreign(const Process& process) { return process.pid_namespace != own_pid_namespace(); }

std::vector<Process> ancestors() {
  std::vector<Process> line;
  std::optional<Stat> stat = read_stat("self");
  while (stat) {
    stat = read_stat(std::to_string(stat->parent));
    if (stat) line.push_back(stat->process);
  }
  return line;
}

void sleep_until_any_ends(std::span<const Process> processes, std::chrono::milliseconds limit) {
  std::vector<Descriptor> handles;
  std::vector<::pollfd> ends;
  for (const Process& process : processes) {
    // Before Linux 5.3 this gives -1, which poll passes over.
    handles.emplace_back(static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0)));
    // Asked second, so that the handle is known to be this process's.
    if (state_of(process) == ProcessState::kUnseen) return;
    ends.push_back({handles.back().number(), POLLIN, 0});
  }
  ::poll(ends.data(), ends.size(), static_cast<int>(limit.count()));
}

}  // namespace berth
