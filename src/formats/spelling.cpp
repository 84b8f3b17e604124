#include "berth/formats/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace berth {
namespace {

/// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, above[j + 1] + 1, above[j] + (a[i] == b[j] ? 0 : 1)});
      if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j]) {
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string squashed(std::string_view name) {
  std::string key;
  for (const char c : name) {
    // "GPU %" is not "GPU".
    if (c == '%' || !(absl::ascii_ispunct(c) || absl::ascii_isspace(c))) {
      key += absl::ascii_tolower(c);
    }
  }
  return key;
}

std::optional<std::string_view> near_miss(std::string_view word,
                                          const std::vector<std::string_view>& names) {
  const std::string key = squashed(word);
  std::optional<std::string_view> nearest;
  std::size_t least = key.size() > 6 ? 3 : 2;
  for (const std::string_view name : names) {
    const std::string known = squashed(name);
    if (key.size() > known.size() + 2) continue;
    // "tpus" and "npus" are words of their own.
    if (key.size() == 4 && key.ends_with("pus")) continue;
    if (const std::size_t distance = edit_distance(key, known); distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& names) {
  if (const auto name = near_miss(word, names)) return fmt::format("did you mean {}?", *name);
  return fmt::format("use one of: {}", fmt::join(names, ", "));
}

}  // namespace berth
