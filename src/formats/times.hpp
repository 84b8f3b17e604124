#pragma once

// Spans and dates. These functions throw `BadValue`.

#include <optional>
#include <string_view>

#include "berth/formats/notation.hpp"
#include "berth/model/units.hpp"

namespace berth {

/// Longer than any trace, and far from overflow.
inline constexpr Time kMaxTime = std::chrono::years(1000);

/// A number without a unit counts `bare_seconds`.
Time to_span(std::string_view text, double bare_seconds, Notation& notation);

/// The time since 1970 began in UTC, or nothing if `text` does not look like a date.
std::optional<Time> to_date(std::string_view text, Notation& notation);

/// "9:30" or "09:30:15.5".
struct Clock {
  double hours = 0;
  double minutes = 0;
  std::optional<double> seconds{};

  double total_seconds() const { return (hours * 60 + minutes) * 60 + seconds.value_or(0); }
};

/// Removes a clock reading from the front of `text`. The minutes may be missing too.
Clock take_clock(std::string_view& text);

}  // namespace berth
