#include "berth/formats/yaml_map.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"

namespace berth {

std::vector<YamlEntry> YamlEntry::list(std::string_view example) const {
  if (value->kind != YamlValue::Kind::kList) {
    refuse({where.file, value->items.empty() ? where.line : value->line, where.field},
           fmt::format("is not a list; start each entry with a dash: - {}", example));
  }
  std::vector<YamlEntry> entries;
  for (const YamlValue* item : value->items) {
    if (item->kind != YamlValue::Kind::kMap) {
      refuse({where.file, item->line, where.field},
             fmt::format("an entry is not a map; write it as - {}", example));
    }
    entries.push_back({{where.file, item->line, where.field}, item});
  }
  return entries;
}

std::vector<YamlEntry> YamlEntry::map(std::string_view example) const {
  if (value->kind != YamlValue::Kind::kMap)
    refuse(where, fmt::format("is not a map; write it as {}", example));
  std::vector<YamlEntry> entries;
  for (std::size_t i = 0; i < value->items.size(); i += 2) {
    const YamlValue& key = *value->items[i];
    entries.push_back({{where.file, key.line, key.text}, value->items[i + 1]});
  }
  return entries;
}

std::string_view YamlEntry::scalar() const {
  if (value->kind != YamlValue::Kind::kScalar)
    refuse(where, "is a list or a map; give one plain value");
  if (value->text.empty()) refuse(where, "has no value; give one, or remove the key");
  return value->text;
}

YamlMap::YamlMap(const std::vector<YamlEntry>& entries, const std::vector<std::string_view>& keys) {
  for (const YamlEntry& entry : entries) {
    const auto key = std::ranges::find(keys, squashed(entry.where.field), squashed);
    if (key == keys.end()) refuse(entry.where, "unknown key; " + suggest(entry.where.field, keys));
    if ((*this)[*key]) refuse(entry.where, "is given twice; keep one");
    entries_.emplace_back(*key, entry);
  }
}

YamlMap YamlMap::document(std::string_view file, const YamlValue& root,
                          std::vector<std::string_view> keys) {
  std::vector<YamlEntry> entries =
      YamlEntry{{file, root.line}, &root}.map(fmt::format("{}: and then a list", keys.front()));
  std::erase_if(entries,
                [](const YamlEntry& entry) { return entry.where.field.starts_with("x-"); });
  // First, because a later version explains any key that this one does not know.
  for (const auto& [where, value] : entries) {
    if (!is_one_of(where.field, "version") || is_one_of(value->text, "1 1.0")) continue;
    refuse(where,
           echo(value->text) + " is not a version that this berth reads; write 1, or upgrade");
  }
  keys.insert(keys.begin(), "version");
  return {entries, keys};
}

std::optional<YamlEntry> YamlMap::operator[](std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &decltype(entries_)::value_type::first);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace berth
