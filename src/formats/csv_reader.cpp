#include "berth/formats/csv_reader.hpp"

#include <algorithm>

#include "berth/formats/text.hpp"

namespace berth {

bool is_comment(std::string_view line) {
  take_while(line, [](char c) { return c == ' '; });
  return take(line, "#") && (line.empty() || !is_digit(line[0]));
}

CsvReader::CsvReader(std::string_view text, char separator, std::size_t first_line)
    : rest_(text), line_(first_line), bytes_(std::min(text.size(), kMaxRowBytes)) {
  csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
}

CsvReader::~CsvReader() { csv_free(&parser_); }

void CsvReader::on_cell(void* text, std::size_t size, void* reader) {
  auto& self = *static_cast<CsvReader*>(reader);
  char* copy = self.bytes_.data() + self.used_;
  std::copy_n(static_cast<const char*>(text), size, copy);
  self.used_ += size;
  self.row_->push_back({trimmed({copy, size}), self.line_});
}

void CsvReader::on_row(int /*terminator*/, void* reader) {
  static_cast<CsvReader*>(reader)->row_ = nullptr;
}

const char* CsvReader::read(Row& row) {
  const auto feed = [&](std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
  };
  constexpr const char* kUnclosed = "a quote is never closed; add the closing \"";
  row.clear();
  row_ = &row;
  used_ = 0;
  const char* start = rest_.data();
  for (bool first = true; row_; first = false, ++line_) {
    if (!first && rest_.empty()) return kUnclosed;
    const std::string_view line = take_line(rest_);
    if (static_cast<std::size_t>(rest_.data() - start) > kMaxRowBytes) {
      return first ? "the row is over 64 KiB; check that this is a CSV file" : kUnclosed;
    }
    if (!feed(line) || !feed("\n")) {
      return first ? "a stray quote; put the whole cell in quotes, and double each \" inside it"
                   : kUnclosed;
    }
  }
  return nullptr;
}

void CsvReader::skip() {
  take_line(rest_);
  ++line_;
}

}  // namespace berth
