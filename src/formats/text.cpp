#include "berth/formats/text.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <boost/locale/utf.hpp>

#include "berth/formats/message.hpp"

namespace berth {

namespace utf = boost::locale::utf;

std::optional<char32_t> take_character(std::string_view& text) {
  const char* next = text.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
  text = {next, text.end()};
  return utf::is_valid_codepoint(character) ? std::optional(character) : std::nullopt;
}

std::size_t valid_length(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find('\0'));
  for (std::size_t length = 0; length < bytes.size();) {
    // Eight characters of ASCII pass at once.
    std::uint64_t word = ~std::uint64_t{0};
    if (bytes.size() - length >= sizeof word) std::memcpy(&word, &bytes[length], sizeof word);
    if ((word & 0x8080'8080'8080'8080) == 0) {
      length += sizeof word;
      continue;
    }
    std::string_view rest = bytes.substr(length);
    if (!take_character(rest)) return length;
    length = bytes.size() - rest.size();
  }
  return bytes.size();
}

bool is_plain_name(std::string_view text) {
  if (text.size() > 1024) return false;
  take_while(text, [](char c) { return c >= ' ' && c <= '~'; });
  while (!text.empty()) {
    if (is_control(take_character(text).value_or(0))) return false;
  }
  return true;
}

std::string decode(std::string_view file, std::string bytes) {
  const std::string_view valid = std::string_view(bytes).substr(0, valid_length(bytes));
  if (valid.size() < bytes.size()) {
    refuse({file, static_cast<std::size_t>(std::ranges::count(valid, '\n')) + 1},
           "not UTF-8 text; save it as UTF-8 (\"CSV UTF-8\" in a spreadsheet), and pack it with "
           "gzip or not at all");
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
  if (word.empty()) return false;
  for (; words.size() >= word.size(); take(words, " ")) {
    const std::string_view next = take_while(words, [](char c) { return c != ' '; });
    if (std::ranges::equal(word, next, [](char a, char b) { return absl::ascii_tolower(a) == b; }))
      return true;
  }
  return false;
}

}  // namespace berth
