#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// A heading, then a cell for each row.
using Column = std::vector<std::string>;
/// Columns of equal length. The first names the rows.
using Table = std::vector<Column>;

/// The first column is aligned left and the rest right.
std::string format_table(const Table& table);

/// With a space for each line break or tab, and "?" for any other control character.
std::string printable(std::string_view text);

/// A user's name for something, made fit for a cell: short, and with no control characters.
std::string label_for(std::string_view name);

}  // namespace berth
