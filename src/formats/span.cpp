#include "berth/formats/span.hpp"

#include <cmath>

#include "berth/formats/message.hpp"
#include "berth/formats/quantity.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/times.hpp"

namespace berth {
namespace {

constexpr double kDaySeconds = in_seconds(std::chrono::days(1));

[[noreturn]] void refuse_span() {
  throw BadValue("is not a time; write seconds, or a span such as 90m, 2h30m or 1-12:00:00");
}

double take_whole(std::string_view& text) {
  const std::optional<double> number = plain_integer(take_while(text, is_digit));
  if (!number) refuse_span();
  return *number;
}

/// Slurm's forms: "1-12", "1-12:30", "1-12:30:00" and "36:30:00".
double clock_seconds(std::string_view text) {
  const bool has_days = text.find('-') != std::string_view::npos;
  const double days = has_days ? take_whole(text) : 0;
  if (has_days && !take(text, "-")) refuse_span();
  const Clock clock = take_clock(text);
  if (!text.empty() || (has_days && clock.hours >= 24)) refuse_span();
  if (!has_days && !clock.seconds) {
    throw BadValue("may be hours and minutes, or minutes and seconds; write it as H:MM:SS");
  }
  return days * kDaySeconds + clock.total_seconds();
}

bool starts_with_clock(std::string_view text) {
  return !take_while(text, is_digit).empty() && (take(text, ":") || take(text, "-"));
}

/// Numbers with units, perhaps ending in a clock: "2h30m", "1 day, 2:00:00", "P1DT2H".
double sum_of_parts(std::string_view text, double bare_seconds, Notation& notation) {
  // Before the T of an ISO 8601 span, M means months.
  bool in_iso_date = take(text, "P");
  double seconds = 0;
  for (bool first = true; first || !text.empty(); first = false) {
    if (in_iso_date && take(text, "T")) in_iso_date = false;
    if (starts_with_clock(text)) return seconds + clock_seconds(text);
    const double number = take_number(text, notation);
    if (first && text.empty()) return number * bare_seconds;
    take_while(text, is_space);
    std::string_view unit = take_while(text, is_letter);
    if (in_iso_date && unit == "DT") {
      unit = "D";
      in_iso_date = false;
    }
    const std::optional<double> size = unit_size(Measure::kTime, unit);
    if (!size || (in_iso_date && *size < kDaySeconds)) refuse_span();
    seconds += number * *size;
    take_while(text, [](char c) { return c == ' ' || c == ','; });
    take(text, "and ");
  }
  return seconds;
}

}  // namespace

Clock take_clock(std::string_view& text) {
  Clock clock{.hours = take_whole(text)};
  if (take(text, ":")) clock.minutes = take_whole(text);
  if (take(text, ":")) {
    double seconds = take_whole(text);
    if (take(text, ".") || take(text, ",")) {
      double place = 1;
      for (const char digit : take_while(text, is_digit)) seconds += (digit - '0') * (place /= 10);
    }
    clock.seconds = seconds;
  }
  if (clock.minutes >= 60 || clock.seconds >= 60) {
    throw BadValue("has minutes or seconds over 59; correct the time");
  }
  return clock;
}

Time to_span(std::string_view text, double bare_seconds, Notation& notation) {
  const std::optional<double> bare = plain_integer(text);
  const double seconds = bare ? *bare * bare_seconds : sum_of_parts(text, bare_seconds, notation);
  if (seconds > in_seconds(kMaxTime)) {
    throw BadValue(
        "is over 1,000 years; check the unit (for milliseconds, end the name in _ms, or --column "
        "in :ms)");
  }
  return Time(std::llround(seconds * 1000));
}

std::optional<Time> parse_span(std::string_view text) {
  try {
    Notation none;
    return to_span(trimmed(text), 1, none);
  } catch (const BadValue&) {
    return std::nullopt;
  }
}

std::optional<Time> parse_date(std::string_view text) {
  try {
    Notation none;
    return to_date(trimmed(text), none);
  } catch (const BadValue&) {
    return std::nullopt;
  }
}

}  // namespace berth
