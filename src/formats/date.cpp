// A date is taken apart into words and numbers. Trying layouts in turn with `absl::ParseTime` would
// take hundreds of them, and its %Y reads the 1 of "1/2/24" as a year.

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/time/civil_time.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/times.hpp"

namespace berth {
namespace {

constexpr std::array<std::string_view, 12> kMonths{
    "jan january",  "feb february", "mar march",  "apr april",          "may",
    "jun june",     "jul july",     "aug august", "sep sept september", "oct october",
    "nov november", "dec december"};
constexpr std::string_view kFillers =
    "t z utc gmt at of st nd rd th mon tue wed thu fri sat sun monday tuesday wednesday thursday "
    "friday saturday sunday";
constexpr char kDayFirst = 'd';
constexpr char kMonthFirst = 'm';

[[noreturn]] void refuse_date() {
  throw BadValue("is not a valid date; write it as 2024-01-31 09:30:00, in UTC or with +01:00");
}

int to_int(std::string_view digits) {
  if (digits.empty() || digits.size() > 4) refuse_date();
  return static_cast<int>(plain_integer(digits).value_or(0));
}

/// From 1; zero if `word` names no month.
int month_named(std::string_view word) {
  const auto* month =
      std::ranges::find_if(kMonths, [&](auto name) { return is_one_of(word, name); });
  return month == kMonths.end() ? 0 : static_cast<int>(month - kMonths.begin()) + 1;
}

bool looks_like_date(std::string_view text) {
  std::string_view rest = text;
  const std::size_t digits = take_while(rest, is_digit).size();
  if (rest.empty()) return false;
  if (const std::string_view mark = rest.substr(0, 1); digits > 0 && is_one_of(mark, "- / .")) {
    rest.remove_prefix(1);
    const std::size_t middle = take_while(rest, is_digit).size();
    if ((middle == 1 || middle == 2) && take(rest, mark)) return true;
  }
  while (!text.empty()) {
    take_while(text, [](char c) { return !is_letter(c); });
    const std::string_view word = take_while(text, is_letter);
    if (word.size() >= 3 && month_named(word) != 0) return true;
  }
  return false;
}

struct Parts {
  /// In the order written.
  std::array<std::string_view, 3> numbers{};
  std::size_t count = 0;
  /// What follows the first number.
  char mark = 0;
  int named_month = 0;
  std::optional<Clock> clock{};
  int zone_minutes = 0;
};

/// "01:00", "0100" or "1".
int take_zone_minutes(std::string_view& text) {
  const std::string_view digits = take_while(text, is_digit);
  int hhmm = to_int(digits);
  if (digits.size() <= 2) hhmm *= 100;
  const int minutes = take(text, ":") ? to_int(take_while(text, is_digit)) : hhmm % 100;
  if (hhmm > 1400 || minutes >= 60) refuse_date();
  return hhmm / 100 * 60 + minutes;
}

void add_word(std::string_view word, Parts& parts) {
  if (is_one_of(word, kFillers)) return;
  if (parts.clock && is_one_of(word, "am pm")) {
    if (parts.clock->hours > 12) refuse_date();
    parts.clock->hours = std::fmod(parts.clock->hours, 12) + (is_one_of(word, "pm") ? 12 : 0);
    return;
  }
  const int month = month_named(word);
  if (month == 0 || parts.named_month != 0) refuse_date();
  parts.named_month = month;
}

void take_digits(std::string_view& text, Parts& parts) {
  std::string_view rest = text;
  const std::string_view digits = take_while(rest, is_digit);
  if (rest.starts_with(':') && !parts.clock) {
    parts.clock = take_clock(text);
    return;
  }
  if (parts.count == parts.numbers.size()) refuse_date();
  if (parts.count == 0 && !rest.empty()) parts.mark = rest[0];
  parts.numbers.at(parts.count++) = digits;
  text = rest;
}

Parts take_apart(std::string_view text) {
  Parts parts;
  while (!text.empty()) {
    if (is_digit(text[0])) {
      take_digits(text, parts);
    } else if (is_letter(text[0])) {
      add_word(take_while(text, is_letter), parts);
    } else if (parts.clock && take(text, "+")) {
      parts.zone_minutes = take_zone_minutes(text);
    } else if (parts.clock && parts.count >= 2 && take(text, "-")) {
      parts.zone_minutes = -take_zone_minutes(text);
    } else if (std::string_view(" ,-./").find(text[0]) != std::string_view::npos) {
      text.remove_prefix(1);
    } else {
      refuse_date();
    }
  }
  if (parts.count != (parts.named_month == 0 ? 3U : 2U)) refuse_date();
  return parts;
}

char order_evidence(std::string_view cell) {
  if (!looks_like_date(cell)) return 0;
  const auto is_only_a_day = [&] {
    const std::string_view digits = take_while(cell, is_digit);
    return (take(cell, "/") || take(cell, "-")) && digits.size() == 2 && digits > "12";
  };
  if (std::string_view rest = cell; take_while(rest, is_digit).size() > 2) return 0;
  if (is_only_a_day()) return kDayFirst;
  return is_only_a_day() ? kMonthFirst : '\0';
}

/// As POSIX does, takes 69 to 99 for the twentieth century.
int to_year(std::string_view digits) {
  const int year = to_int(digits);
  if (digits.size() != 2) return year;
  return year + (year >= 69 ? 1900 : 2000);
}

/// Year, month and day.
std::array<int, 3> in_order(const Parts& parts, Notation& notation) {
  const auto [a, b, c] = parts.numbers;
  const bool year_first = a.size() > 2;
  if (parts.named_month != 0) {
    return {to_year(year_first ? a : b), parts.named_month, to_int(year_first ? b : a)};
  }
  if (year_first) return {to_year(a), to_int(b), to_int(c)};
  if (parts.mark == '-' && c.size() <= 2) refuse_date();  // The year may be at either end.
  const char order = parts.mark == '.' || to_int(a) == to_int(b)
                         ? kDayFirst
                         : notation.settle(notation.first_in_date, order_evidence);
  if (order == 0) {
    throw BadValue(
        "is ambiguous, as no row shows whether the day or the month is first; write dates as "
        "2024-01-31");
  }
  if (order == kDayFirst) return {to_year(c), to_int(b), to_int(a)};
  return {to_year(c), to_int(a), to_int(b)};
}

}  // namespace

std::optional<Time> to_date(std::string_view text, Notation& notation) {
  if (!looks_like_date(text)) return std::nullopt;
  const Parts parts = take_apart(text);
  const auto [year, month, day] = in_order(parts, notation);
  const absl::CivilDay date(year, month, day);
  const Clock clock = parts.clock.value_or(Clock{});
  if (date.month() != month || date.day() != day || clock.hours >= 24) refuse_date();
  if (year < 1970 || year >= 2970) throw BadValue("is not between 1970 and 2969; check the year");
  return std::chrono::days(date - absl::CivilDay(1970, 1, 1)) +
         Time(std::llround(clock.total_seconds() * 1000)) -
         std::chrono::minutes(parts.zone_minutes);
}

}  // namespace berth
