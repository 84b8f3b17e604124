// simdjson takes a document only whole, and a dump is one document of a gigabyte or more.

#include "berth/kube/survey/json_extent.hpp"

#include <algorithm>
#include <cstring>

namespace berth::kube {
namespace {

constexpr std::size_t kBeyond = std::string_view::npos;

/// Just past the string whose opening quote is at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  while (++at < text.size()) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kBeyond;
}

/// No string holds a line break, so a bracket that ends a line is in none.
bool ends_its_line(std::string_view text, std::size_t at) {
  at += text.substr(at + 1).starts_with(',') ? 2 : 1;
  return at < text.size() && (text[at] == '\n' || text[at] == '\r');
}

/// `at`, unless it is in a string, and then that string's end. `outside` is before it, and in none.
std::size_t next_outside_strings(std::string_view text, std::size_t outside, std::size_t at) {
  if (ends_its_line(text, at)) return at;
  if (const void* line = ::memrchr(&text[outside], '\n', at - outside)) {
    outside = static_cast<const char*>(line) - text.data();
  }
  while (outside < at) outside = text[outside] == '"' ? end_of_string(text, outside) : outside + 1;
  return outside;
}

/// It leaps from one bracket to the next, since most of a dump is indentation.
std::size_t end_of_brackets(std::string_view text, char opener, char closer) {
  std::size_t open = 0;
  std::size_t close = text.find(closer);
  std::ptrdiff_t depth = 0;
  for (std::size_t outside = 0; close != kBeyond;) {
    const std::size_t at = std::min(open, close);
    outside = next_outside_strings(text, outside, at);
    if (outside == at) {
      ++outside;
      depth += at == open ? 1 : -1;
      if (depth == 0) return outside;
    }
    if (open < outside) open = text.find(opener, outside);
    if (close < outside) close = text.find(closer, outside);
  }
  return kBeyond;
}

std::size_t end_of_value(std::string_view text) {
  if (text.starts_with('{')) return end_of_brackets(text, '{', '}');
  if (text.starts_with('[')) return end_of_brackets(text, '[', ']');
  return text.starts_with('"') ? end_of_string(text, 0) : text.find_first_of(",]} \t\r\n");
}

}  // namespace

std::optional<std::size_t> json_extent(std::string_view text) {
  const std::size_t end = end_of_value(text);
  return end == kBeyond ? std::nullopt : std::optional(end);
}

}  // namespace berth::kube
