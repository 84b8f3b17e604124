#include "berth/cli/nesting.hpp"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "berth/os/board.hpp"
#include "berth/os/programs.hpp"

namespace berth {
namespace {

constexpr const char* kVariable = "BERTH_CLAIM";

}  // namespace

std::vector<std::string> enclosing_claims() {
  return absl::StrSplit(environment_variable(kVariable).value_or(""), ',', absl::SkipEmpty());
}

std::vector<int> enclosing_processes() {
  std::vector<int> pids;
  for (const std::string& name : enclosing_claims()) {
    const std::optional<Process> holder = poster_of(name);
    if (!holder || state_of(*holder) == ProcessState::kUnseen) continue;
    pids.push_back(holder->pid);
    const std::vector<Process> line = ancestors();
    const auto top = std::ranges::find(line, *holder);
    if (top == line.end()) continue;
    std::ranges::transform(line.begin(), top, std::back_inserter(pids), &Process::pid);
  }
  return pids;
}

void hand_down_claim(const std::string& name) {
  std::vector<std::string> names = enclosing_claims();
  names.push_back(name);
  set_environment_variable(kVariable, absl::StrJoin(names, ","));
}

}  // namespace berth
