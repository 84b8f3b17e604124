#pragma once

// The functions and operators that need the values of all their operands.

#include <cstddef>
#include <memory>
#include <string_view>

#include "berth/kube/cel/value.hpp"

namespace re2 {
class RE2;
}

namespace berth::kube::cel {

/// Neither operand is a failure. A function of one ignores the second.
struct Operands {
  const Value& first;
  const Value& second;
  Scope& scope;
  /// For `matches`, if the second is a constant.
  const re2::RE2* pattern = nullptr;
};

struct Function {
  /// Those of operators and macros are such that no call can spell them.
  std::string_view name;
  /// With the receiver, if it has one.
  std::size_t operands;
  bool is_method;
  /// Nothing if it is not defined for these types.
  std::optional<Value> (*apply)(const Operands&);
};

/// Null if there is none.
const Function* find_function(std::string_view name, std::size_t operands, bool is_method);

/// For a constant second operand of `matches`. Throws `BadValue`.
std::shared_ptr<const re2::RE2> compile_pattern(std::string_view pattern);

}  // namespace berth::kube::cel
