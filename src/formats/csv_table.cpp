#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/csv_reader.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/table.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/text.hpp"

namespace berth {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
/// How many lines of titles and remarks, apart from comments, may stand above the header.
constexpr int kMaxTitleLines = 50;

using IsHeading = absl::FunctionRef<bool(std::string_view)>;

/// A line, read as if it were the header.
struct Candidate {
  /// From the start of the line to the end of the file.
  std::string_view text{};
  std::size_t line = 0;
  char separator = ',';
  int known_headings = 0;
  bool has_number = false;
};

Candidate try_line(std::string_view text, std::size_t line, std::string_view separators,
                   IsHeading is_heading) {
  Candidate best{text, line, separators[0]};
  Row row;
  for (const char separator : separators) {
    CsvReader reader(text, separator, line);
    reader.read(row);  // A title need not be good CSV, and a bad header is refused later.
    const auto known = static_cast<int>(std::ranges::count_if(row, is_heading, &Cell::text));
    if (known > best.known_headings) best = {text, line, separator, known, best.has_number};
    best.has_number |= std::ranges::any_of(row, [](const Cell& cell) {
      return !cell.text.empty() && std::ranges::all_of(cell.text, is_digit);
    });
  }
  return best;
}

/// Excel's "sep=;", quoted or not.
std::string_view declared_separator(std::string_view line) {
  take(line, "\"");
  return is_one_of(line.substr(0, 4), "sep=") ? line.substr(4, 1) : "";
}

/// A commented header, such as NumPy writes, counts if there is no other.
Candidate find_header(std::string_view text, IsHeading is_heading) {
  std::string_view separators = kSeparators;
  Candidate best;
  Candidate comment;
  int tried = 0;
  for (std::size_t number = 1; !text.empty() && tried <= kMaxTitleLines; ++number) {
    const std::string_view from_here = text;
    const std::string_view line = take_line(text);
    if (trimmed(line).empty()) continue;
    if (!declared_separator(line).empty()) {
      separators = declared_separator(line);
    } else if (is_comment(line)) {
      if (best.line == 0) comment = {from_here, number};
    } else {
      const Candidate next = try_line(from_here, number, separators, is_heading);
      if (next.has_number && best.known_headings > 1) break;
      if (best.line == 0 || next.known_headings > best.known_headings) best = next;
      ++tried;
    }
  }
  if (comment.line != 0 && (best.has_number || best.known_headings == 0)) {
    comment = try_line(comment.text, comment.line, separators, is_heading);
    if (comment.known_headings > best.known_headings) return comment;
  }
  return best;
}

/// An empty row, or a rule such as "-----+-----".
bool is_blank(std::string_view line) {
  if (!line.empty() && (is_letter(line[0]) || is_digit(line[0]))) return false;
  const bool is_rule = line.substr(0, 8).find("---") != std::string_view::npos;
  return line.find_first_not_of(is_rule ? ",;\t| -+:" : ",;\t| ") == std::string_view::npos;
}

class CsvTable final : public Table {
 public:
  CsvTable(std::string name, std::string text, IsHeading is_heading) : text_(std::move(text)) {
    file = std::move(name);
    const Candidate header = find_header(text_, is_heading);
    if (header.line == 0) refuse({file}, "the file is empty; give a header such as name,gpus");
    separator = header.separator;
    header_line = header.line;

    CsvReader reader(header.text, separator, header.line);
    header_text_ = reader.next_line();
    Row row;
    if (const char* problem = reader.read(row)) refuse({file, header_line}, problem);
    header_width_ = row.size();
    while (!row.empty() && row.back().text.empty()) row.pop_back();
    if (row.size() > kMaxColumns) {
      refuse({file, header_line}, fmt::format("over {} columns; remove some", kMaxColumns));
    }
    for (const Cell& cell : row) headings.push_back({std::string(cell.text), header_line});

    body_ = reader.rest();
    body_line_ = reader.line();
    for (std::string_view rest = body_; !rest.empty();)
      row_bound += take_line(rest).empty() ? 0 : 1;
  }

  void scan(absl::FunctionRef<bool(const Row&)> visit) const override {
    CsvReader reader(body_, separator, body_line_);
    Row row;
    std::size_t first_width = 0;
    while (!reader.rest().empty()) {
      const std::string_view text = reader.next_line();
      // Files that were joined end to end repeat their header.
      if (is_comment(text) || is_blank(text) || text == header_text_) {
        reader.skip_line();
        continue;
      }
      const std::size_t line = reader.line();
      if (const char* problem = reader.read(row))
        refuse({file, line, heading(row.size())}, problem);
      if (std::ranges::all_of(row, &std::string_view::empty, &Cell::text)) continue;
      if (first_width == 0) first_width = row.size();
      fit_to_header(row, line, std::max(header_width_, first_width));
      if (!visit(row)) return;
    }
  }

 private:
  std::string_view heading(std::size_t column) const {
    return column < headings.size() ? std::string_view(headings[column].text) : "";
  }

  /// Drops trailing empty cells. A row wider than `max_width` has more likely been shifted by an
  /// unquoted separator than padded.
  void fit_to_header(Row& row, std::size_t line, std::size_t max_width) const {
    const std::size_t width = row.size();
    while (row.size() > headings.size() && row.back().text.empty()) row.pop_back();
    if (row.size() == headings.size() && width <= max_width) return;
    refuse({file, line, heading(width)},
           fmt::format("the row has {} and the header {}; {}",
                       counted(static_cast<std::int64_t>(width), "cell"), headings.size(),
                       width < headings.size()
                           ? "give every column a cell, even an empty one, or start a remark with #"
                           : "put quotes around a cell that holds the separator"));
  }

  std::string text_;
  std::string_view header_text_;
  std::size_t header_width_ = 0;
  std::string_view body_;
  std::size_t body_line_ = 0;
};

}  // namespace

std::unique_ptr<Table> csv_table(std::string file, std::string text, IsHeading is_heading) {
  return std::make_unique<CsvTable>(std::move(file), std::move(text), is_heading);
}

}  // namespace berth
