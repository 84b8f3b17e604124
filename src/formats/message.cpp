#include "berth/formats/message.hpp"

#include <fmt/format.h>

#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr std::size_t kMaxEchoedBytes = 48;

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty() && shown.size() < kMaxEchoedBytes) {
    const std::string_view before = text;
    const char32_t character = take_character(text).value_or(0);
    if (is_control(character)) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned>(character));
    } else {
      shown += before.substr(0, before.size() - text.size());
    }
  }
  return text.empty() ? shown : shown + "...";
}

}  // namespace

std::string located(const Location& where, std::string_view text) {
  const std::string field = where.field.empty() ? "" : printable(where.field) + ": ";
  return fmt::format("{}:{}: {}{}", where.file, where.line, field, text);
}

void refuse(const Location& where, std::string_view problem) {
  throw InputError(located(where, problem));
}

std::string echo(std::string_view text) { return '"' + printable(text) + '"'; }

}  // namespace berth
