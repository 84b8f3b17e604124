#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/strings/string_view.h>

namespace berth {

/// Debian builds Abseil with a string view of its own.
inline absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }

/// A file's bytes as text: valid UTF-8, with "\n" line ends and without byte-order marks or
/// look-alike spaces. Throws `InputError` for any other encoding.
std::string decode(std::string_view file, std::string bytes);

/// The length of the part of `bytes` that is valid UTF-8 without NULs.
std::size_t valid_length(std::string_view bytes);

/// Removes the first character of `text`, which is not empty. Nothing if it is not valid UTF-8.
std::optional<char32_t> take_character(std::string_view& text);

constexpr bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7f && c < 0xa0); }

/// Whether `text` is safe to print in tables and logs, and if not, what to tell the user.
bool is_plain_name(std::string_view text);
inline constexpr std::string_view kNotAPlainName =
    "is over 1,024 bytes or holds a line break or control character; give one short line";

/// Removes `text` through its first `end`, or all of it, and returns what stood before `end`.
inline std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(taken.size() + (taken.size() < text.size() ? 1 : 0));
  return taken;
}

inline std::string_view take_line(std::string_view& text) { return take_until(text, '\n'); }

/// Removes and returns the leading bytes that pass `test`.
template <class Test>
std::string_view take_while(std::string_view& text, Test test) {
  std::size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

/// Removes `prefix` if `text` starts with it.
inline bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n'; }

inline std::string_view trimmed(std::string_view text) {
  take_while(text, is_space);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// The value of up to 15 digits and nothing else. Most cells are such, and need no closer look.
inline std::optional<double> plain_integer(std::string_view text) {
  if (text.empty() || text.size() > 15) return std::nullopt;
  std::int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return static_cast<double>(value);
}

/// Whether `word` is, in any letter case, one of the space-separated, lower-case `words`.
bool is_one_of(std::string_view word, std::string_view words);

}  // namespace berth
