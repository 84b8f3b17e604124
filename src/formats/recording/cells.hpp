#pragma once

// The cells of a recording. None has a quote, a separator or a byte outside ASCII, so a line is
// always a row, and none starts as a spreadsheet's formula does.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "berth/model/units.hpp"

namespace berth {

/// The last heading of both files. A row that lacks its cell was cut short.
inline constexpr std::string_view kVersionHeading = "record_version";
/// Keeps a resource's name from being taken for any other column's.
inline constexpr std::string_view kResourceHeading = "resource:";

/// With "%2C" for a comma, and so on. Very long text is cut.
std::string text_cell(std::string_view text);
std::string text_in_cell(std::string_view cell);

/// One that a cluster file accepts, whatever the tier's own name.
std::string tier_cell(std::string_view name);

/// "2027-01-04T18:22:39Z". Empty for nothing.
std::string date_cell(std::optional<Time> date);
std::string bytes_cell(Bytes bytes);
/// `count` over `unit`, to the last digit.
std::string decimal_cell(std::int64_t count, std::int64_t unit);

}  // namespace berth
