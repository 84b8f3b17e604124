#include "berth/report/table.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace berth {
namespace {

constexpr std::size_t kLongestLabel = 40;

std::size_t characters(std::string_view utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(
      utf8, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }));
}

std::string_view last_characters(std::string_view utf8, std::size_t count) {
  std::size_t start = utf8.size();
  while (count > 0 && start > 0) count -= characters(utf8.substr(--start, 1));
  return utf8.substr(start);
}

}  // namespace

std::string format_table(const Table& table) {
  std::vector<std::string> lines(table.front().size());
  for (const Column& column : table) {
    const std::size_t width = characters(std::ranges::max(column, {}, characters));
    for (std::size_t row = 0; row < lines.size(); ++row) {
      lines[row] += &column == &table.front() ? fmt::format("{:<{}}", column[row], width)
                                              : fmt::format("  {:>{}}", column[row], width);
    }
  }
  for (std::string& line : lines) absl::StripTrailingAsciiWhitespace(&line);
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string printable(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    // U+0080 to U+009F steer some terminals as the escape character does.
    if (plain.ends_with('\xC2') && static_cast<unsigned char>(c) < 0xA0U) {
      plain.back() = '?';
    } else if (absl::ascii_isspace(c)) {
      plain += ' ';
    } else {
      plain += absl::ascii_iscntrl(c) ? '?' : c;
    }
  }
  return plain;
}

std::string label_for(std::string_view name) {
  std::string label(name);
  if (characters(name) > kLongestLabel) {
    // A path's end says the most.
    label = name.find('/') == std::string_view::npos
                ? fmt::format("{:.{}}…", name, kLongestLabel - 1)
                : "…" + std::string(last_characters(name, kLongestLabel - 1));
  }
  std::ranges::replace_if(label, absl::ascii_iscntrl, '?');
  return printable(label);
}

}  // namespace berth
