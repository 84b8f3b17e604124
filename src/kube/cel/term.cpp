#include "berth/kube/cel/term.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace berth::kube::cel {
namespace {

struct Variable {
  Value value{};
  const Variable* outer = nullptr;
};

/// No function takes longer than the product of its operands' weights.
std::size_t weight_of(const Value& value) {
  constexpr std::size_t kBytesPerStep = 32;
  if (const auto* text = value.as<std::string_view>()) return 1 + text->size() / kBytesPerStep;
  if (const auto* list = value.as<List>()) return 1 + list->size;
  if (const auto* version = value.as<Version>()) return 1 + version->prerelease.size();
  return 1;
}

Value unless_failed(const Value& value, std::string_view what) {
  return value.as<Failure>() ? value : Value{Failure{what, type_name(value)}};
}

Value not_a_bool(const Value& value) { return unless_failed(value, "not a bool"); }

/// The outcome of `||` or `&&`. One operand that is `decisive` settles it, whatever the others are.
class Tally {
 public:
  explicit Tally(bool decisive) : decisive_(decisive), outcome_{!decisive} {}

  /// Whether that settles it.
  bool count(const Value& value) {
    const bool* flag = value.as<bool>();
    if (!flag && outcome_.as<bool>()) outcome_ = not_a_bool(value);
    if (!flag || *flag != decisive_) return false;
    outcome_ = value;
    return true;
  }
  const Value& outcome() const { return outcome_; }

 private:
  bool decisive_;
  Value outcome_;
};

// NOLINTBEGIN(misc-no-recursion): as deep as the term, which the parser limits.
class Evaluation {
 public:
  explicit Evaluation(Scope& scope) : scope_(scope) {}

  Value of(const Term& term, const Variable& last) {
    using enum Term::Kind;
    if (!scope_.can_spend(1)) return {kTooCostly};
    switch (term.kind) {
      case kConstant:
        return term.constant;
      case kVariable:
        return variable(term.variable, last);
      case kCall:
        return call(term, last);
      case kList:
        return list(term, last);
      case kAnd:
      case kOr:
        return chain(term, last);
      case kConditional:
        return conditional(term, last);
      case kOrValue:
        return or_value(term, last);
      case kBind:
        return of(term.operands[1], {of(term.operands[0], last), &last});
      case kAll:
      case kExists:
        break;
    }
    return quantifier(term, last);
  }

 private:
  static Value variable(std::size_t back, const Variable& last) {
    const Variable* found = &last;
    while (back-- > 0) found = found->outer;
    return found->value;
  }

  Value call(const Term& term, const Variable& last) {
    const Value first = of(term.operands[0], last);
    if (first.as<Failure>()) return first;
    const bool is_binary = term.operands.size() > 1;
    const Value second = is_binary ? of(term.operands[1], last) : Value{false};
    if (second.as<Failure>()) return second;
    if (!scope_.can_spend(weight_of(first) * weight_of(second) - 1)) return {kTooCostly};
    if (const auto result = term.function->apply({first, second, scope_, term.pattern.get()})) {
      return *result;
    }
    // A mismatch costs what it takes to describe.
    constexpr std::size_t kStepsToDescribe = 10;
    if (!scope_.can_spend(kStepsToDescribe)) return {kTooCostly};
    return {Failure{scope_.keep(fmt::format("no such overload: {} of {}{}{}", term.function->name,
                                            type_name(first), is_binary ? " and " : "",
                                            is_binary ? type_name(second) : ""))}};
  }

  Value list(const Term& term, const Variable& last) {
    if (!scope_.can_spend(term.operands.size())) return {kTooCostly};
    const std::span<Value> items = scope_.make<Value>(term.operands.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = of(term.operands[i], last);
      if (items[i].as<Failure>()) return items[i];
    }
    return {List{items.data(), items.size()}};
  }

  Value chain(const Term& term, const Variable& last) {
    Tally tally(term.kind == Term::Kind::kOr);
    for (const Term& operand : term.operands) {
      if (tally.count(of(operand, last))) break;
    }
    return tally.outcome();
  }

  Value quantifier(const Term& term, const Variable& last) {
    const Value range = of(term.operands[0], last);
    const std::optional<List> all = members(range, scope_);
    if (!all) return unless_failed(range, "not a list or map");
    Tally tally(term.kind == Term::Kind::kExists);
    for (const Value& one : items_of(*all)) {
      if (tally.count(of(term.operands[1], {one, &last}))) break;
    }
    return tally.outcome();
  }

  Value conditional(const Term& term, const Variable& last) {
    const Value condition = of(term.operands[0], last);
    const bool* flag = condition.as<bool>();
    return flag ? of(term.operands[*flag ? 1 : 2], last) : not_a_bool(condition);
  }

  Value or_value(const Term& term, const Variable& last) {
    const Value maybe = of(term.operands[0], last);
    if (!maybe.is_optional) return unless_failed(maybe, "not an optional");
    return std::holds_alternative<Absent>(maybe.data) ? of(term.operands[1], last)
                                                      : Value{maybe.data};
  }

  Scope& scope_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Value value_of(const Term& term, Scope& scope) { return Evaluation(scope).of(term, {{Map{}}}); }

}  // namespace berth::kube::cel
