#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::kube::cel {

struct Token {
  enum class Kind : std::uint8_t { kName, kInteger, kText, kSign, kEnd };

  Kind kind = Kind::kEnd;
  /// A view of the expression.
  std::string_view spelling{};
  /// What a string means, without its quotes and escapes.
  std::string text{};
};

/// The last is a `kEnd`. Throws `BadValue`.
std::vector<Token> tokenize(std::string_view expression);

/// Throws `BadValue`, to say that berth does not implement `part`.
[[noreturn]] void refuse_part(std::string_view part);

}  // namespace berth::kube::cel
