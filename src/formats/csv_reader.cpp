#include "berth/formats/csv_reader.hpp"

#include <algorithm>
#include <utility>

#include "berth/formats/text.hpp"

namespace berth {

bool is_comment(std::string_view line) {
  take_while(line, [](char c) { return c == ' '; });
  return take(line, "#") && (line.empty() || !is_digit(line[0]));
}

CsvReader::CsvReader(std::string_view text, char separator, std::size_t first_line)
    : separator_(separator), rest_(text), next_line_(take_line(text)), line_(first_line) {
  csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
}

CsvReader::~CsvReader() { csv_free(&parser_); }

void CsvReader::on_cell(void* text, std::size_t size, void* reader) {
  auto& self = *static_cast<CsvReader*>(reader);
  char* copy = self.bytes_.data() + self.used_;
  std::copy_n(static_cast<const char*>(text), size, copy);
  self.used_ += size;
  self.row_->push_back({trimmed({copy, size}), std::exchange(self.cell_line_, self.line_)});
}

void CsvReader::on_row(int /*terminator*/, void* reader) {
  static_cast<CsvReader*>(reader)->row_ = nullptr;
}

const char* CsvReader::read(Row& row) {
  row.clear();
  std::string_view text = next_line_;
  if (text.size() > kMaxRowBytes) return "the row is over 64 KiB; check that this is a CSV file";
  if (text.find('"') != std::string_view::npos) return read_quoted(row);
  for (bool more = true; more; more = take(text, {&separator_, 1})) {
    Cell& cell = row.emplace_back();
    cell.text =
        trimmed(take_while(text, [separator = separator_](char c) { return c != separator; }));
    cell.line = line_;
  }
  skip_line();
  return nullptr;
}

const char* CsvReader::read_quoted(Row& row) {
  constexpr const char* kUnclosed = "a quote is never closed; add the closing \"";
  const auto feed = [&](std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
  };
  bytes_.resize(kMaxRowBytes);
  used_ = 0;
  row_ = &row;
  cell_line_ = line_;
  for (std::size_t fed = 0; row_; skip_line()) {
    if (rest_.empty() || fed + next_line_.size() > kMaxRowBytes) return kUnclosed;
    if (!feed(next_line_) || !feed("\n")) {
      return fed > 0 ? kUnclosed
                     : "a stray quote; put the whole cell in quotes, and double each \" inside it";
    }
    fed += next_line_.size() + 1;
  }
  return nullptr;
}

void CsvReader::skip_line() {
  rest_.remove_prefix(std::min(next_line_.size() + 1, rest_.size()));
  next_line_ = rest_.substr(0, rest_.find('\n'));
  ++line_;
}

}  // namespace berth
