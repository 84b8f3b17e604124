#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace berth {

/// What is wrong with a value and how to mend it, phrased to follow the value: "is negative; ...".
/// Whoever knows where the value stands turns this into an `InputError`.
class BadValue : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Location {
  std::string_view file;
  /// From 1, as an editor counts.
  std::size_t line = 1;
  /// As the user spelled it. Empty when the fault is not one field's.
  std::string_view field{};
};

/// "FILE:LINE: FIELD: text".
std::string located(const Location& where, std::string_view text);

/// Throws `InputError`. `problem` says what is wrong and, after a semicolon, the remedy.
[[noreturn]] void refuse(const Location& where, std::string_view problem);

/// The user's text made fit for a message: quoted, cut short, and with control characters escaped.
std::string echo(std::string_view text);

}  // namespace berth
