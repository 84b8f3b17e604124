#include "berth/report/table.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace berth {
namespace {

std::size_t characters(const std::string& utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(
      utf8, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }));
}

}  // namespace

std::string format_table(const std::vector<Column>& columns) {
  std::vector<std::string> lines(columns.front().size());
  for (const Column& column : columns) {
    const std::size_t width = characters(std::ranges::max(column, {}, characters));
    for (std::size_t row = 0; row < lines.size(); ++row) {
      lines[row] += &column == &columns.front() ? fmt::format("{:<{}}", column[row], width)
                                                : fmt::format("  {:>{}}", column[row], width);
    }
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace berth
