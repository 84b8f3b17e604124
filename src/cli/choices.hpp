#pragma once

// What the flags of several commands mean. All of this throws `InputError`.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "berth/model/named.hpp"
#include "berth/model/queues.hpp"

namespace berth {

/// `problem` follows the text, and gives the remedy after a semicolon.
[[noreturn]] void refuse_flag(std::string_view flag, std::string_view text,
                              std::string_view problem);

template <class Info>
const Info* choose(std::string_view flag, std::span<const Info> choices, std::string_view name) {
  if (const Info* info = find_named(choices, name)) return info;
  std::vector<std::string_view> names;
  for (const Info& info : choices) names.push_back(info.name);
  refuse_flag(flag, name, fmt::format("is unknown; choose from {}", fmt::join(names, ", ")));
}

/// A section of --help.
std::string list_choices(std::string_view title, const auto& choices) {
  std::string text = fmt::format("{}:\n", title);
  for (const auto& choice : choices) {
    text += fmt::format("  {:<16}{}\n", choice.name, choice.summary);
  }
  return text + '\n';
}

Time span_from_flag(std::string_view flag, std::string_view text);

/// From a percentage.
double fraction_from_flag(std::string_view flag, const std::string& text, double most_percent);

inline constexpr int kMaxFreeNodes = 100'000;
/// From --defrag, --move-budget and --free-nodes.
Defrag defrag_from_flags(bool enabled, const std::string& move_budget, int free_nodes);

/// --preempt turns on both kinds, whatever the queue file says.
Preemption with_preempt_flag(Preemption from_file, bool preempt);

}  // namespace berth
