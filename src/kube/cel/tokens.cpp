#include "berth/kube/cel/tokens.hpp"

#include <array>
#include <charconv>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"

namespace berth::kube::cel {
namespace {

bool is_of_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
bool is_quote(char c) { return c == '\'' || c == '"'; }

void skip_blanks(std::string_view& rest) {
  const auto is_blank = [](char c) { return is_space(c) || c == '\r' || c == '\f'; };
  for (take_while(rest, is_blank); take(rest, "//"); take_while(rest, is_blank)) take_line(rest);
}

void append_utf8(std::uint32_t point, std::string& text) {
  static constexpr auto kFirstOfLength = std::to_array<std::uint32_t>({0x80, 0x800, 0x10000});
  static constexpr auto kLeads = std::to_array<std::uint32_t>({0, 0xc0, 0xe0, 0xf0});
  std::uint32_t more = 0;
  while (more < kFirstOfLength.size() && point >= kFirstOfLength[more]) ++more;
  text += static_cast<char>(kLeads[more] | (point >> (6 * more)));
  while (more-- > 0) text += static_cast<char>(0x80 | ((point >> (6 * more)) & 0x3f));
}

/// `rest` starts after the backslash. Even "\xff" names a character, not a byte.
void take_escape(std::string_view& rest, std::string& text) {
  const std::string_view whole = rest;
  const char kind = rest.empty() ? ' ' : rest.front();
  if (const auto plain = std::string_view("abfnrtv\\?\"'`").find(kind);
      plain != std::string::npos) {
    text += std::string_view("\a\b\f\n\r\t\v\\?\"'`")[plain];
    rest.remove_prefix(1);
    return;
  }
  std::size_t length = 0;
  if (take(rest, "x") || take(rest, "X")) length = 2;
  if (kind >= '0' && kind <= '3') length = 3;
  if (kind == 'u' && take(rest, "u")) length = 4;
  if (kind == 'U' && take(rest, "U")) length = 8;
  const std::string_view digits = rest.substr(0, length);
  const char* const last = std::to_address(digits.end());
  std::uint32_t point = 0;
  const auto [end, error] =
      std::from_chars(std::to_address(digits.begin()), last, point, length == 3 ? 8 : 16);
  const bool is_character = point < 0xd800 || (point > 0xdfff && point <= 0x10ffff);
  if (error != std::errc() || end != last || digits.size() < length || !is_character) {
    throw BadValue("a string has a bad escape before " + echo(whole));
  }
  rest.remove_prefix(length);
  append_utf8(point, text);
}

/// `rest` starts at the quote.
std::string take_string(std::string_view& rest, bool is_raw) {
  const bool is_long = rest.starts_with("'''") || rest.starts_with(R"(""")");
  const std::string_view quote = rest.substr(0, is_long ? 3 : 1);
  rest.remove_prefix(quote.size());
  std::string text;
  while (!take(rest, quote)) {
    if (rest.empty() || (rest.front() == '\n' && !is_long)) throw BadValue("a string has no end");
    if (!is_raw && take(rest, "\\")) {
      take_escape(rest, text);
    } else if (take(rest, "\r\n") || take(rest, "\r")) {
      // CEL reads every kind of line end as this one.
      text += '\n';
    } else {
      text += rest.front();
      rest.remove_prefix(1);
    }
  }
  return text;
}

void take_integer(std::string_view& rest) {
  const std::string_view whole = rest;
  const std::string_view word = take_while(rest, is_of_word);
  const bool has_fraction = rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]);
  const std::size_t other = word.starts_with("0x")
                                ? word.find_first_not_of("0123456789abcdefABCDEF", 2)
                                : word.find_first_not_of("0123456789");
  if (!has_fraction && other == std::string::npos) return;
  if (take(rest, ".")) take_while(rest, is_of_word);
  refuse_part(fmt::format("the number {}, or any but plain integers",
                          echo(whole.substr(0, whole.size() - rest.size()))));
}

void take_sign(std::string_view& rest) {
  for (const std::string_view pair : {"==", "!=", "<=", ">=", "&&", "||"}) {
    if (take(rest, pair)) return;
  }
  if (rest.front() == '{') refuse_part("map literals");
  if (rest.front() == '`') refuse_part("names in backquotes");
  if (std::string_view("()[].,?:!<>+-*/%").find(rest.front()) == std::string::npos) {
    throw BadValue("it makes no sense from " + echo(rest));
  }
  rest.remove_prefix(1);
}

Token take_token(std::string_view& rest) {
  using enum Token::Kind;
  if (is_quote(rest.front())) return {.kind = kText, .text = take_string(rest, false)};
  if (is_digit(rest.front()) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    take_integer(rest);
    return {kInteger};
  }
  const std::string_view word = take_while(rest, is_of_word);
  if (word.empty()) {
    take_sign(rest);
    return {kSign};
  }
  if (!rest.empty() && is_quote(rest.front())) {
    if (is_one_of(word, "r")) return {.kind = kText, .text = take_string(rest, true)};
    if (is_one_of(word, "b br")) refuse_part("bytes");
  }
  return {kName};
}

}  // namespace

void refuse_part(std::string_view part) {
  throw BadValue(fmt::format("berth does not implement {}", part));
}

std::vector<Token> tokenize(std::string_view expression) {
  if (valid_length(expression) < expression.size()) throw BadValue("it is not UTF-8 text");
  std::vector<Token> tokens;
  for (skip_blanks(expression); !expression.empty(); skip_blanks(expression)) {
    const std::string_view before = expression;
    tokens.push_back(take_token(expression));
    tokens.back().spelling = before.substr(0, before.size() - expression.size());
  }
  tokens.emplace_back();
  return tokens;
}

}  // namespace berth::kube::cel
