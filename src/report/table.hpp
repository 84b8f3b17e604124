#pragma once

#include <string>
#include <vector>

namespace berth {

/// A heading, then a cell for each row.
using Column = std::vector<std::string>;

/// Columns of equal length, side by side: the first aligned left and the rest right.
std::string format_table(const std::vector<Column>& columns);

}  // namespace berth
