#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "berth/kube/cel/functions.hpp"
#include "berth/kube/cel/value.hpp"

namespace berth::kube::cel {

/// An expression, or a part of one.
struct Term {
  enum class Kind : std::uint8_t {
    kConstant,
    kVariable,
    kCall,
    kList,
    /// These two have any number of operands, so that a long chain is not a deep one.
    kAnd,
    kOr,
    kConditional,
    kOrValue,
    /// In these three, the second operand has one more variable, which comes from the first.
    kBind,
    kAll,
    kExists,
  };

  Kind kind = Kind::kConstant;
  std::vector<Term> operands{};
  Value constant{};
  /// How many variables were bound since this one. `device` is the first of all.
  std::size_t variable = 0;
  const Function* function = nullptr;
  std::shared_ptr<const re2::RE2> pattern{};
  /// The most terms on a path from here down.
  int height = 1;
};

Value value_of(const Term& term, Scope& scope);

}  // namespace berth::kube::cel
