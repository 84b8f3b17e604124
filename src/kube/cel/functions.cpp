#include "berth/kube/cel/functions.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <string>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "berth/formats/message.hpp"

namespace berth::kube::cel {
namespace {

using Text = std::string_view;
using Integer = std::int64_t;
using Result = std::optional<Value>;

/// For a pattern and the automaton that grows from it. One that differs by device is compiled for
/// each, and so gets less.
constexpr Integer kPatternBytes = Integer{256} * 1024;
constexpr Integer kPassingPatternBytes = Integer{16} * 1024;
constexpr std::size_t kStepsToCompile = 1000;
constexpr std::size_t kStepsToCompileByte = 50;
/// A match takes at most the pattern's instructions times the text's bytes.
constexpr std::size_t kMatchWorkPerStep = 64;

/// Calls `use` with the operands, if they have these types.
template <class First, class Use>
Result with(const Operands& in, Use use) {
  const auto* first = in.first.as<First>();
  return first ? Result(Value{use(*first)}) : std::nullopt;
}

template <class First, class Second, class Use>
Result with(const Operands& in, Use use) {
  const auto* first = in.first.as<First>();
  const auto* second = in.second.as<Second>();
  return first && second ? Result(Value{use(*first, *second)}) : std::nullopt;
}

/// Nothing unless both have the same one of these types.
template <class Type, class... Others>
std::optional<std::strong_ordering> order_of(const Value& a, const Value& b) {
  const auto* first = a.as<Type>();
  const auto* second = b.as<Type>();
  if (first && second) return *first <=> *second;
  if constexpr (sizeof...(Others) > 0) return order_of<Others...>(a, b);
  return std::nullopt;
}

/// For `<` and its like, or for `isLessThan` and its like: no type has both.
template <bool (*kHolds)(std::partial_ordering), class... Types>
Result ordered(const Operands& in) {
  const auto order = order_of<Types...>(in.first, in.second);
  return order ? Result(Value{kHolds(*order)}) : std::nullopt;
}

constexpr bool is_below(std::partial_ordering order) { return std::is_lt(order); }
constexpr bool is_above(std::partial_ordering order) { return std::is_gt(order); }
constexpr bool is_at_most(std::partial_ordering order) { return std::is_lteq(order); }
constexpr bool is_at_least(std::partial_ordering order) { return std::is_gteq(order); }

Result compare_to(const Operands& in) {
  const auto order = order_of<Quantity, Version>(in.first, in.second);
  if (!order) return std::nullopt;
  return Value{Integer{is_above(*order) ? 1 : 0} - Integer{is_below(*order) ? 1 : 0}};
}

bool is_scalar(const Value& value) {
  return value.is_any<Text, Integer, bool, Quantity, Version>();
}

/// Scalars of different types are unequal, but in Kubernetes a quantity or version on the left
/// fails to say so.
std::optional<bool> are_equal(const Value& a, const Value& b) {
  if (const auto order = order_of<Text, Integer, bool, Quantity, Version>(a, b)) {
    return std::is_eq(*order);
  }
  return a.is_any<Text, Integer, bool>() && is_scalar(b) ? std::optional(false) : std::nullopt;
}

Result equal(const Operands& in) {
  const std::optional<bool> same = are_equal(in.first, in.second);
  return same ? Result(Value{*same}) : std::nullopt;
}

Result unequal(const Operands& in) {
  if (!is_scalar(in.first) || !is_scalar(in.second)) return std::nullopt;
  return Value{are_equal(in.first, in.second) != true};
}

Result is_member(const Operands& in) {
  const std::optional<List> all = members(in.second, in.scope);
  if (!all) return std::nullopt;
  if (in.second.as<Map>() && in.first.is_any<Quantity, Version>()) return Value{false};
  bool is_known = true;
  for (const Value& one : items_of(*all)) {
    const std::optional<bool> same = are_equal(in.first, one);
    if (same == true) return Value{true};
    is_known = is_known && same.has_value();
  }
  return is_known ? Result(Value{false}) : std::nullopt;
}

/// It is done in 128 bits, where nothing overflows.
template <class Operation, bool kDivides = false>
Result arithmetic(const Operands& in) {
  return with<Integer, Integer>(in, [](Quantity::Wide a, Quantity::Wide b) -> Value {
    if (kDivides && b == 0) return {Failure{"division by zero"}};
    const Quantity::Wide result = Operation{}(a, b);
    // A remainder overflows with its quotient.
    const Quantity::Wide largest = kDivides ? a / b : result;
    if (largest != static_cast<Integer>(largest)) return {Failure{"integer overflow"}};
    return {static_cast<Integer>(result)};
  });
}

Result add(const Operands& in) {
  if (!in.first.as<Text>()) return arithmetic<std::plus<>>(in);
  return with<Text, Text>(in, [&](Text a, Text b) { return in.scope.keep(a, b); });
}

Result negate(const Operands& in) {
  return arithmetic<std::minus<>>({Value{Integer{0}}, in.first, in.scope});
}

/// Whatever is selected from an optional is one too.
template <bool kIsOptional>
Result select(const Operands& in) {
  if (std::holds_alternative<Absent>(in.first.data)) return in.first;
  const auto* map = std::get_if<Map>(&in.first.data);
  const auto* key = in.second.as<Text>();
  if (!map || !key) return std::nullopt;
  const bool is_optional = kIsOptional || in.first.is_optional;
  Result found = look_up(*map, *key, in.scope);
  if (!found) return is_optional ? Value{Absent{}, true} : Value{Failure{"no such key", *key}};
  if (!found->as<Failure>()) found->is_optional = is_optional;
  return found;
}

Result index_into(const Operands& in) {
  if (!in.first.as<List>()) return select<false>(in);
  return with<List, Integer>(in, [](List list, Integer place) -> Value {
    if (place < 0 || std::cmp_greater_equal(place, list.size))
      return {Failure{"index out of bounds"}};
    return items_of(list)[static_cast<std::size_t>(place)];
  });
}

Result has_field(const Operands& in) {
  return with<Map, Text>(in, [&](const Map& map, Text key) {
    const Result found = look_up(map, key, in.scope);
    return found && found->as<Failure>() ? *found : Value{found.has_value()};
  });
}

Result has_value(const Operands& in) {
  if (!in.first.is_optional) return std::nullopt;
  return Value{!std::holds_alternative<Absent>(in.first.data)};
}

Result value_inside(const Operands& in) {
  if (!in.first.is_optional) return std::nullopt;
  if (std::holds_alternative<Absent>(in.first.data)) return Value{Failure{"an optional is empty"}};
  return Value{in.first.data};
}

Result size_of(const Operands& in) {
  if (const auto all = members(in.first, in.scope)) return Value{static_cast<Integer>(all->size)};
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  return with<Text>(
      in, [&](Text text) -> Integer { return std::ranges::count_if(text, starts_character); });
}

Result starts_with(const Operands& in) {
  return with<Text, Text>(in, [](Text text, Text part) { return text.starts_with(part); });
}

Result ends_with(const Operands& in) {
  return with<Text, Text>(in, [](Text text, Text part) { return text.ends_with(part); });
}

Result contains(const Operands& in) {
  return with<Text, Text>(in, [](Text text, Text part) { return text.find(part) != Text::npos; });
}

template <char (*kChange)(unsigned char)>
Result in_case(const Operands& in) {
  return with<Text>(in, [&](Text text) {
    const std::span<char> changed = in.scope.make<char>(text.size());
    std::ranges::transform(text, changed.begin(), kChange);
    return Text(changed.data(), changed.size());
  });
}

RE2::Options pattern_options(Integer most_bytes) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(most_bytes);
  options.set_never_capture(true);
  return options;
}

/// Go's regular expressions are RE2's, less this way to match one byte.
bool matches_bytes(Text pattern) { return pattern.find("\\C") != Text::npos; }

Value match(Text text, const RE2& pattern, Scope& scope) {
  const auto instructions = static_cast<std::size_t>(pattern.ProgramSize());
  if (!scope.can_spend(instructions * text.size() / kMatchWorkPerStep)) return {kTooCostly};
  return {RE2::PartialMatch({text.data(), text.size()}, pattern)};
}

Result matches(const Operands& in) {
  return with<Text, Text>(in, [&](Text text, Text written) -> Value {
    if (in.pattern) return match(text, *in.pattern, in.scope);
    if (!in.scope.can_spend(kStepsToCompile + kStepsToCompileByte * written.size())) {
      return {kTooCostly};
    }
    const RE2 pattern(std::string(written), pattern_options(kPassingPatternBytes));
    if (pattern.ok() && !matches_bytes(written)) return match(text, pattern, in.scope);
    return {Failure{"a malformed or too large pattern", written}};
  });
}

Result as_quantity(const Operands& in) {
  return with<Text>(in, [](Text text) -> Value {
    // Larger ones are read as this.
    constexpr Quantity kLargest{Quantity::Wide{std::numeric_limits<Integer>::max()} * 1000};
    const std::optional<Quantity> amount = to_quantity(text);
    if (amount && *amount < kLargest && is_in_thousandths(text)) return {*amount};
    return {Failure{"not a quantity from 0 to below 8Ei, with three decimal places at most", text}};
  });
}

Result as_version(const Operands& in) {
  return with<Text>(in, [](Text text) {
    const std::optional<Version> version = to_version(text);
    return version ? Value{*version} : Value{Failure{"not a semantic version", text}};
  });
}

template <std::size_t kPlace>
Result version_number(const Operands& in) {
  return with<Version>(in, [](const Version& version) { return version.numbers[kPlace]; });
}

Result as_integer(const Operands& in) {
  if (in.first.as<Integer>()) return in.first;
  return with<Text>(in, [](Text text) {
    const std::optional<Integer> number = to_integer(text);
    return number ? Value{*number} : Value{Failure{"not an integer", text}};
  });
}

Result as_text(const Operands& in) {
  if (in.first.as<Text>()) return in.first;
  if (const bool* flag = in.first.as<bool>()) return Value{Text(*flag ? "true" : "false")};
  return with<Integer>(in, [&](Integer number) { return in.scope.keep(std::to_string(number)); });
}

Result invert(const Operands& in) { return with<bool>(in, std::logical_not{}); }

constexpr auto kFunctions = std::to_array<Function>({
    {".", 2, false, select<false>},
    {".?", 2, false, select<true>},
    {"[]", 2, false, index_into},
    {"has()", 2, false, has_field},
    {"==", 2, false, equal},
    {"!=", 2, false, unequal},
    {"<", 2, false, ordered<is_below, Integer, Text, bool>},
    {"<=", 2, false, ordered<is_at_most, Integer, Text, bool>},
    {">", 2, false, ordered<is_above, Integer, Text, bool>},
    {">=", 2, false, ordered<is_at_least, Integer, Text, bool>},
    {"in", 2, false, is_member},
    {"+", 2, false, add},
    {"-", 2, false, arithmetic<std::minus<>>},
    {"*", 2, false, arithmetic<std::multiplies<>>},
    {"/", 2, false, arithmetic<std::divides<>, true>},
    {"%", 2, false, arithmetic<std::modulus<>, true>},
    {"-", 1, false, negate},
    {"!", 1, false, invert},
    {"size", 1, false, size_of},
    {"size", 1, true, size_of},
    {"int", 1, false, as_integer},
    {"string", 1, false, as_text},
    {"startsWith", 2, true, starts_with},
    {"endsWith", 2, true, ends_with},
    {"contains", 2, true, contains},
    {"matches", 2, true, matches},
    {"matches", 2, false, matches},
    {"lowerAscii", 1, true, in_case<absl::ascii_tolower>},
    {"upperAscii", 1, true, in_case<absl::ascii_toupper>},
    {"quantity", 1, false, as_quantity},
    {"semver", 1, false, as_version},
    {"compareTo", 2, true, compare_to},
    {"isLessThan", 2, true, ordered<is_below, Quantity, Version>},
    {"isGreaterThan", 2, true, ordered<is_above, Quantity, Version>},
    {"major", 1, true, version_number<0>},
    {"minor", 1, true, version_number<1>},
    {"patch", 1, true, version_number<2>},
    {"hasValue", 1, true, has_value},
    {"value", 1, true, value_inside},
});

}  // namespace

const Function* find_function(std::string_view name, std::size_t operands, bool is_method) {
  const auto* const found = std::ranges::find_if(kFunctions, [&](const Function& one) {
    return one.name == name && one.operands == operands && one.is_method == is_method;
  });
  return found == kFunctions.end() ? nullptr : found;
}

std::shared_ptr<const RE2> compile_pattern(std::string_view pattern) {
  auto compiled = std::make_shared<RE2>(std::string(pattern), pattern_options(kPatternBytes));
  if (compiled->ok() && !matches_bytes(pattern)) return compiled;
  const bool is_large = compiled->error_code() == RE2::ErrorPatternTooLarge;
  throw BadValue(
      fmt::format("the pattern {} is {}", echo(pattern), is_large ? "too large" : "malformed"));
}

}  // namespace berth::kube::cel
