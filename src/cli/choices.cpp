#include "berth/cli/choices.hpp"

#include "berth/formats/span.hpp"
#include "berth/model/input_error.hpp"

namespace berth {

void refuse_flag(std::string_view flag, std::string_view text, std::string_view problem) {
  throw InputError(fmt::format("{}: {:?} {}", flag, text, problem));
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
