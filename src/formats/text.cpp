#include "berth/formats/text.hpp"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <boost/locale/utf.hpp>

#include "berth/formats/message.hpp"

namespace berth {

std::optional<char32_t> take_character(std::string_view& text) {
  namespace utf = boost::locale::utf;
  const char* next = text.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
  text = {next, text.end()};
  if (character == utf::illegal || character == utf::incomplete) return std::nullopt;
  return character;
}

std::size_t valid_length(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t length = bytes.size() - rest.size();
    if (take_character(rest).value_or(0) == 0) return length;
  }
  return bytes.size();
}

bool is_plain_name(std::string_view text) {
  if (text.size() > 1024) return false;
  while (!text.empty()) {
    if (is_control(take_character(text).value_or(0))) return false;
  }
  return true;
}

std::string decode(std::string_view file, std::string bytes) {
  const std::string_view valid = std::string_view(bytes).substr(0, valid_length(bytes));
  if (valid.size() < bytes.size()) {
    refuse({file, static_cast<std::size_t>(std::ranges::count(valid, '\n')) + 1},
           "not UTF-8 text; save it as UTF-8 (\"CSV UTF-8\" in a spreadsheet), or unpack it if it "
           "is compressed");
  }
  absl::StrReplaceAll({{"\r\n", "\n"},
                       {"\r", "\n"},
                       {"\uFEFF", ""},    // Byte-order mark.
                       {"\u200B", ""},    // Zero-width space.
                       {"\u00A0", " "},   // No-break space.
                       {"\u202F", " "}},  // Narrow no-break space.
                      &bytes);
  return bytes;
}

bool is_one_of(std::string_view word, std::string_view words) {
  for (; !words.empty(); take(words, " ")) {
    const std::string_view next = take_while(words, [](char c) { return c != ' '; });
    if (next.size() == word.size() && absl::EqualsIgnoreCase(to_absl(word), to_absl(next)))
      return true;
  }
  return false;
}

}  // namespace berth
