#pragma once

// Numbers with units. The functions that read them throw `BadValue`.

#include <cstdint>
#include <optional>
#include <string_view>

#include "berth/formats/notation.hpp"

namespace berth {

/// What a value measures, and in which base unit.
enum class Measure : std::uint8_t {
  kText,
  kNumber,
  kGpus,    ///< Devices.
  kCpus,    ///< Cores.
  kMemory,  ///< Bytes.
  kItems,   ///< Of a named resource, which may be counted in bytes.
  kTime,    ///< Seconds.
};

/// The size of `unit`, such as "GiB" or "hours", in base units.
std::optional<double> unit_size(Measure measure, std::string_view unit);

/// Removes a finite number without a minus sign from the front of `text`.
double take_number(std::string_view& text, Notation& notation);

/// `text` in base units. A number without a unit is in `bare_unit`, if the column has one.
double to_quantity(std::string_view text, Measure measure, std::optional<double> bare_unit,
                   Notation& notation);

/// The same for a whole number from `min` to `max`.
std::int64_t to_whole(std::string_view text, Measure measure, std::optional<double> bare_unit,
                      std::int64_t min, std::int64_t max, Notation& notation);

/// `value`, unless it is over `max`.
double at_most(double value, std::int64_t max, std::string_view shown_unit = "");

/// Yes or no, as people, programs and spreadsheets write them.
bool to_flag(std::string_view text);

}  // namespace berth
