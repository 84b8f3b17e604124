#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include <absl/functional/function_ref.h>

namespace berth {

/// How one file writes numbers and dates. "1,234" and "01/02/2024" each have two readings, but
/// "0,25" or "13/02/2024" elsewhere in the file settles which. The file is searched only when a
/// value needs it, and once for each question.
struct Notation {
  /// Shows the file's numbers and dates to a visitor until it returns false.
  std::function<void(absl::FunctionRef<bool(std::string_view)>)> search{};
  /// Semicolons separate cells mostly where "7.200" means 7200.
  bool doubts_points = false;

  /// The answers so far: empty until asked, and zero where the file does not tell.
  std::optional<char> decimal_mark{};
  std::optional<char> first_in_date{};

  /// `answer`, after filling it with the first non-zero `evidence` in the file.
  char settle(std::optional<char>& answer, char (*evidence)(std::string_view)) const {
    if (answer) return *answer;
    char found = 0;
    if (search) search([&](std::string_view cell) { return (found = evidence(cell)) == 0; });
    return answer.emplace(found);
  }
};

}  // namespace berth
