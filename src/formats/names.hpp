#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "berth/formats/sheet.hpp"
#include "berth/formats/text.hpp"

namespace berth {

/// Refuses a repeated name, and calls each item without one `prefix` plus its position. `lines`
/// says where each item came from.
template <class Item>
void settle_names(std::vector<Item>& items, const std::vector<std::uint32_t>& lines,
                  const Sheet& sheet, std::string_view prefix) {
  // Positions take a quarter of the room that views of the names would.
  const auto hash = [&](std::uint32_t i) { return absl::Hash<std::string>()(items[i].name); };
  const auto same = [&](std::uint32_t a, std::uint32_t b) {
    return items[a].name == items[b].name;
  };
  const std::optional<Column>& column = sheet[sheet[Field::kName] ? Field::kName : Field::kGang];
  absl::flat_hash_set<std::uint32_t, decltype(hash), decltype(same)> taken(0, hash, same);
  if (column) taken.reserve(items.size());

  for (std::uint32_t i = 0; column && i < items.size(); ++i) {
    if (items[i].name.empty()) continue;
    const auto [earlier, is_new] = taken.insert(i);
    if (is_new) continue;
    refuse({sheet.table->file, lines[i], sheet.heading(column->index).field},
           absl::StrCat(echo(items[i].name), " is also on line ", lines[*earlier],
                        "; give each its own name, or leave the name out"));
  }
  for (std::uint32_t i = 0; i < items.size(); ++i) {
    if (!items[i].name.empty()) continue;
    items[i].name = absl::StrCat(to_absl(prefix), i);
    while (taken.contains(i)) items[i].name += '_';
  }
}

/// Names group rows only if they are the same to the letter, so a slip makes two groups of one.
/// This notes the first pair of `items` that differ only in letter case or a final full stop.
template <class Items>
void note_look_alikes(const Items& items, const Location& where, std::vector<std::string>& notes) {
  absl::flat_hash_map<std::string, std::string_view> seen;
  for (const auto& item : items) {
    const auto [earlier, is_new] = seen.try_emplace(
        absl::AsciiStrToLower(absl::StripSuffix(to_absl(item.name), ".")), item.name);
    if (is_new) continue;
    notes.push_back(
        located(where, absl::StrCat(echo(earlier->second), " and ", echo(item.name),
                                    " are kept apart; if they are one, spell them alike")));
    return;
  }
}

}  // namespace berth
