#pragma once

// A recording's files as they are found, perhaps in the middle of a write.

#include <string>

#include "berth/formats/sheet.hpp"

namespace berth {

/// Removes the last line of a recording's file if it was cut short. Other files stay as they are.
void drop_torn_row(std::string& bytes);

/// Refuses a recording of another version. Where jobs have revisions, the sheet is left with the
/// last whole one of each.
void keep_latest_rows(Sheet& sheet);

}  // namespace berth
