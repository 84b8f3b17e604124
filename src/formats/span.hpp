#pragma once

#include <optional>
#include <string_view>

#include "berth/model/units.hpp"

namespace berth {

/// A span as people write it: "90" (seconds), "1.5h", "2h30m", "2 hours", "01:30:00", "1-12:00:00".
/// Nothing if it is malformed, ambiguous, negative or over 1,000 years.
std::optional<Time> parse_span(std::string_view text);

/// A date such as "2024-01-31" or "2024-01-31 09:30 +01:00", as the time since 1970 began in UTC.
/// Nothing if it is malformed or ambiguous.
std::optional<Time> parse_date(std::string_view text);

}  // namespace berth
