#include "berth/formats/paste.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Room for a date, a host, a pod and a source file's path.
constexpr std::size_t kLongestPrefix = 512;

/// nvidia-smi's first row, or the title of AMD's table of link types.
bool starts_landmark(std::string_view text) {
  if (take_word(text, "LINK TYPE ")) return take_word(text, "TABLE") || take_word(text, "BETWEEN");
  if (!take_word(text, "GPU0")) return false;
  skip_gap(text);
  return take_word(text, "X") && (text.empty() || !absl::ascii_isalnum(text[0]) || take_link(text));
}

/// What stands before the first landmark; empty if there is none.
std::string_view find_prefix(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    for (std::size_t at = 0; at < std::min(line.size(), kLongestPrefix); ++at) {
      if (!starts_landmark(line.substr(at))) continue;
      // Rules and quotes are the table's, and other lines lack them.
      return trimmed(line.substr(0, line.substr(0, at).find_last_not_of("= \t|\"*") + 1));
    }
  }
  return {};
}

/// How much of `line` is `prefix`, but for its numbers and spacing. Zero if it starts otherwise.
std::size_t length_of(std::string_view prefix, std::string_view line) {
  std::string_view rest = line;
  while (!prefix.empty()) {
    take_while(rest, is_space);
    if (take_while(prefix, is_digit).empty()) {
      if (!take(rest, prefix.substr(0, 1))) return 0;
      prefix.remove_prefix(1);
    } else if (take_while(rest, is_digit).empty()) {
      return 0;
    }
    take_while(prefix, is_space);
  }
  return line.size() - rest.size();
}

/// A line may be broken anywhere, so any part of a word counts.
bool is_part_of(std::string_view cell, std::string_view words) {
  return cell.size() <= words.size() &&
         words.find(absl::AsciiStrToUpper(to_absl(cell))) != std::string_view::npos;
}

template <class Test>
bool all_cells(std::string_view line, Test test) {
  if (!has_words(line)) return false;
  for (std::string_view cell; !(cell = take_cell(line)).empty();) {
    if (!test(cell)) return false;
  }
  return true;
}

}  // namespace

/// Pastes often lose or replace the escape character that starts one, so it is known by the rest.
void blank_terminal_codes(std::string& text) {
  for (std::size_t at = text.find('['); at != std::string::npos; at = text.find('[', at + 1)) {
    std::string_view rest = std::string_view(text).substr(at + 1);
    const std::size_t length =
        take_while(rest, [](char c) { return is_digit(c) || c == ';'; }).size();
    if (!rest.starts_with('m')) continue;
    text.replace(at, length + 2, length + 2, ' ');
    if (at > 0 && text[at - 1] == '\x1b') text[at - 1] = ' ';
  }
}

void blank_log_prefixes(std::string& text) {
  const std::string prefix(find_prefix(text));
  if (prefix.empty()) return;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t start = text.size() - rest.size();
    std::fill_n(&text[start], length_of(prefix, take_line(rest)), ' ');
  }
}

bool has_words(std::string_view line) {
  return std::ranges::any_of(line, [](char c) { return is_letter(c) || is_digit(c); });
}

bool continues_header(std::string_view line) {
  return all_cells(line, [](std::string_view cell) {
    return std::ranges::any_of(cell, is_digit) ||
           is_part_of(cell, "CPU AFFINITY NUMA GPU ID NIC MLX");
  });
}

bool continues_row(std::string_view line) {
  return all_cells(line, [](std::string_view cell) {
    const std::string_view letters =
        take_while(cell, [](char c) { return !is_digit(c) && c != '-'; });
    return is_part_of(letters, "NV SYS NODE PIX PXB PHB SOC PSB N/A") &&
           cell.find_first_not_of("0123456789-") == std::string_view::npos;
  });
}

}  // namespace berth
