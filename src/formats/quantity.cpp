#include "berth/formats/quantity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include <absl/strings/charconv.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

struct Unit {
  Measure measure;
  double size;
  std::string_view spellings;
};

constexpr auto kUnits = std::to_array<Unit>({
    {Measure::kMemory, 0x1p20, "mi mib"},
    {Measure::kMemory, 0x1p30, "gi gib"},
    {Measure::kMemory, 0x1p10, "ki kib"},
    {Measure::kMemory, 0x1p40, "ti tib"},
    {Measure::kMemory, 0x1p50, "pi pib"},
    {Measure::kMemory, 1, "b byte bytes"},
    {Measure::kMemory, 1e3, "k kb"},
    {Measure::kMemory, 1e6, "m mb"},
    {Measure::kMemory, 1e9, "g gb"},
    {Measure::kMemory, 1e12, "t tb"},
    {Measure::kMemory, 1e15, "p pb"},
    {Measure::kCpus, 1e-3, "m milli millicores"},
    {Measure::kCpus, 1, "core cores cpu cpus vcpu vcpus"},
    {Measure::kGpus, 1, "gpu gpus"},
    {Measure::kGpus, 1e-2, "% percent"},
    {Measure::kTime, 1, "s sec secs second seconds"},
    {Measure::kTime, 60, "m min mins minute minutes"},
    {Measure::kTime, 3600, "h hr hrs hour hours"},
    {Measure::kTime, 86'400, "d day days"},
    {Measure::kTime, 604'800, "w week weeks"},
    {Measure::kTime, 1e-3, "ms millis milliseconds"},
    {Measure::kTime, 1e-6, "us micros microseconds"},
    {Measure::kTime, 1e-9, "ns nanos nanoseconds"},
});

/// Whatever may part digits, either as the decimal mark or into thousands.
constexpr std::string_view kMarks = ".,' _";
constexpr char kEitherWay = '?';

/// Removes leading digits with their marks.
std::string_view take_digits(std::string_view& text) {
  const std::string_view whole = text;
  take_while(text, is_digit);
  while (text.size() > 1 && is_digit(text[1]) && kMarks.find(text[0]) != std::string_view::npos) {
    text.remove_prefix(1);
    take_while(text, is_digit);
  }
  return whole.substr(0, whole.size() - text.size());
}

bool is_in_thousands(std::string_view digits) {
  const std::string_view first = take_while(digits, is_digit);
  if (first.empty() || first.size() > 3 || first[0] == '0') return false;
  const std::string_view mark = digits.substr(0, 1);
  while (!digits.empty()) {
    if (!take(digits, mark) || take_while(digits, is_digit).size() != 3) return false;
  }
  return true;
}

/// The decimal mark that `digits` show by themselves: '.', ',', `kEitherWay`, or zero for none.
char decimal_mark_in(std::string_view digits) {
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string_view::npos || digits.find(digits[last]) != last) return 0;
  return is_in_thousands(digits) ? kEitherWay : digits[last];
}

char decimal_evidence(std::string_view cell) {
  const char mark = decimal_mark_in(take_digits(cell));
  return mark == kEitherWay ? '\0' : mark;
}

/// `digits` as a program writes them: "1.234,5" becomes "1234.5".
std::string plain(std::string_view digits, Notation& notation) {
  char mark = decimal_mark_in(digits);
  if (mark == kEitherWay) mark = notation.settle(notation.decimal_mark, decimal_evidence);
  if (mark == 0 && decimal_mark_in(digits) == kEitherWay) {
    if (notation.doubts_points || digits.find(',') != std::string_view::npos) {
      throw BadValue(
          "is ambiguous, as its mark may part thousands or decimals; leave out a thousands "
          "separator, or add a fourth decimal");
    }
    mark = '.';
  }
  const std::string_view whole = digits.substr(0, digits.find(mark));
  const std::string_view fraction = digits.substr(std::min(whole.size() + 1, digits.size()));
  if (!(std::ranges::all_of(whole, is_digit) || is_in_thousands(whole)) ||
      !std::ranges::all_of(fraction, is_digit)) {
    throw BadValue("has misplaced separators; write digits with at most one decimal point");
  }
  std::string text;
  std::ranges::copy_if(whole, std::back_inserter(text), is_digit);
  return text.append(".").append(fraction);
}

std::string_view take_exponent(std::string_view& text) {
  std::string_view rest = text;
  if (!take(rest, "e") && !take(rest, "E")) return {};
  if (!take(rest, "+")) take(rest, "-");
  if (take_while(rest, is_digit).empty()) return {};
  const std::string_view exponent = text.substr(0, text.size() - rest.size());
  text = rest;
  return exponent;
}

std::string_view example_of(Measure measure) {
  if (measure == Measure::kMemory) return "512Mi, 16Gi or 16GB";
  if (measure == Measure::kCpus) return "3.5 or 3500m";
  return "a plain number";
}

}  // namespace

std::optional<double> unit_size(Measure measure, std::string_view unit) {
  if (measure == Measure::kItems && unit != "m") measure = Measure::kMemory;
  for (const Unit& known : kUnits) {
    if (known.measure == measure && is_one_of(unit, known.spellings)) return known.size;
  }
  return std::nullopt;
}

double take_number(std::string_view& text, Notation& notation) {
  if (take(text, "-") || take(text, "\u2212")) throw BadValue("is negative; give 0 or more");
  take(text, "+");
  const std::string_view digits = take_digits(text);
  if (digits.empty()) throw BadValue("is not a number; write one in digits");
  const std::string_view exponent = take_exponent(text);

  if (const auto integer = plain_integer(digits); integer && exponent.empty()) return *integer;

  const std::string number = plain(digits, notation).append(exponent);
  double value = 0;
  const auto error = absl::from_chars(number.data(), number.data() + number.size(), value).ec;
  if (error != std::errc()) throw BadValue("is out of range; check the exponent");
  return value;
}

double to_quantity(std::string_view text, Measure measure, std::optional<double> bare_unit,
                   Notation& notation) {
  const std::optional<double> integer = plain_integer(text);
  const double number = integer ? *integer : take_number(text, notation);
  const std::string_view unit = integer ? "" : trimmed(text);
  if (!unit.empty()) {
    if (const std::optional<double> size = unit_size(measure, unit)) return number * *size;
    throw BadValue("has an unknown unit; write " + std::string(example_of(measure)));
  }
  // Kubernetes would mean bytes, Slurm MiB and most people GiB.
  if (measure == Measure::kMemory && !bare_unit && number > 0) {
    throw BadValue(
        "has no unit; add one, as in 512Mi or 16Gi, or end the column's name in one, as in "
        "memory_gib");
  }
  return number * bare_unit.value_or(1);
}

double at_most(double value, std::int64_t max, std::string_view shown_unit) {
  if (value <= static_cast<double>(max)) return value;
  throw BadValue(
      fmt::format("is over the limit of {}{}; check the number and its unit", max, shown_unit));
}

std::int64_t to_whole(std::string_view text, Measure measure, std::optional<double> bare_unit,
                      std::int64_t min, std::int64_t max, Notation& notation) {
  const bool negative = min < 0 && (take(text, "-") || take(text, "\u2212"));
  const double size =
      at_most(to_quantity(text, measure, bare_unit, notation), negative ? -min : max);
  if (size != std::floor(size)) throw BadValue("is not a whole number; round it");
  const auto value = static_cast<std::int64_t>(negative ? -size : size);
  if (value < min) throw BadValue(fmt::format("is too small; give {} or more", min));
  return value;
}

bool to_flag(std::string_view text) {
  if (is_one_of(text, "true yes 1 y t on 1.0 wahr vrai verdadero")) return true;
  if (is_one_of(text, "false no 0 n f off 0.0 falsch faux falso")) return false;
  throw BadValue("is neither yes nor no; write true or false");
}

}  // namespace berth
