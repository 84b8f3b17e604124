#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <csv.h>

#include "berth/formats/table.hpp"

namespace berth {

/// A line that starts with "#", unless it goes on as a job number does: "#1234".
bool is_comment(std::string_view line);

/// Splits text into rows. A line without quotes is cut in place, which is several times faster than
/// libcsv's copying; the others go to libcsv a line at a time, so that each cell knows its line.
class CsvReader {
 public:
  /// `text` starts on line `first_line` and outlives the reader.
  CsvReader(std::string_view text, char separator, std::size_t first_line);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  /// Reads the row that starts on the next line. The cells last until the next call. If the row is
  /// malformed, returns what is wrong.
  const char* read(Row& row);

  std::string_view next_line() const { return next_line_; }
  void skip_line();

  std::string_view rest() const { return rest_; }
  /// The number of the next line.
  std::size_t line() const { return line_; }

 private:
  const char* read_quoted(Row& row);
  static void on_cell(void* text, std::size_t size, void* reader);
  static void on_row(int terminator, void* reader);

  csv_parser parser_{};
  char separator_;
  std::string_view rest_;
  /// The start of `rest_`.
  std::string_view next_line_;
  std::size_t line_;
  /// Where the cell that libcsv is reading began.
  std::size_t cell_line_ = 0;
  /// Sized for the longest row, so that cells can point into it as it fills.
  std::vector<char> bytes_;
  std::size_t used_ = 0;
  /// Null once the row is complete.
  Row* row_ = nullptr;
};

}  // namespace berth
