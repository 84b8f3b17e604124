#pragma once

// Columns of other programs' files, as the user names them with --column.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "berth/formats/fields.hpp"

namespace berth {

struct ColumnName {
  /// Its unit is that of the column's bare numbers.
  Meaning meaning;
  /// Empty if the field is not to be read, whatever the file has.
  std::string heading;
};

/// Each text is "FIELD=HEADING", "FIELD=HEADING:UNIT" or "FIELD=". Throws `InputError`.
std::vector<ColumnName> parse_column_names(std::span<const std::string> texts);

}  // namespace berth
