#pragma once

#include <span>
#include <string_view>

namespace berth {

/// Whether two names are the same but for letter case.
bool same_name(std::string_view a, std::string_view b);

/// The entry with this `name`, or null.
template <class Entry>
const Entry* find_named(std::span<const Entry> entries, std::string_view name) {
  for (const Entry& entry : entries) {
    if (same_name(entry.name, name)) return &entry;
  }
  return nullptr;
}

}  // namespace berth
