#include "berth/cli/choices.hpp"

#include <cmath>

#include <absl/strings/numbers.h>

#include "berth/formats/span.hpp"
#include "berth/model/input_error.hpp"

namespace berth {

void refuse_flag(std::string_view flag, std::string_view text, std::string_view problem) {
  throw InputError(fmt::format("{}: {:?} {}", flag, text, problem));
}

double fraction_from_flag(std::string_view flag, const std::string& text, double most_percent) {
  const bool has_sign = text.ends_with('%');
  double percent = 0;
  // A bare 0.25 is as likely meant as a quarter.
  if (!absl::SimpleAtod(text.substr(0, text.size() - (has_sign ? 1 : 0)), &percent) ||
      percent <= 0 || std::isnan(percent) || percent > most_percent || (!has_sign && percent < 1)) {
    refuse_flag(flag, text,
                fmt::format("is not a percentage; give one above 0% and up to {}%, such as 25%",
                            most_percent));
  }
  return percent / 100;
}

Defrag defrag_from_flags(bool enabled, const std::string& move_budget, int free_nodes) {
  constexpr double kMaxBudgetPercent = 10'000;
  Defrag defrag{.enabled = enabled, .free_nodes = free_nodes};
  if (!move_budget.empty()) {
    defrag.hourly_budget = fraction_from_flag("--move-budget", move_budget, kMaxBudgetPercent);
  }
  return defrag;
}

Time span_from_flag(std::string_view flag, std::string_view text) {
  if (const std::optional<Time> span = parse_span(text)) return *span;
  refuse_flag(flag, text, "is not a span; write seconds, or such as 90m or 2h30m");
}

Preemption with_preempt_flag(Preemption from_file, bool preempt) {
  if (preempt) from_file.by_priority = from_file.to_reclaim = true;
  return from_file;
}

}  // namespace berth
