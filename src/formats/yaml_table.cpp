#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/table.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/yaml_map.hpp"

namespace berth {
namespace {

using Kind = YamlValue::Kind;

/// The document itself, unless it is a map with the list under `key`.
YamlEntry find_list(std::string_view file, const YamlValue& root, std::string_view key) {
  const YamlEntry bare{{file, root.line, key}, &root};
  return root.kind == Kind::kMap ? YamlMap::document(file, root, {key})[key].value_or(bare) : bare;
}

/// Each key becomes a column, and each value is spelled as it would be in CSV.
class YamlTable final : public Table {
 public:
  YamlTable(std::string name, const std::string& text, std::string_view list_key) {
    file = std::move(name);
    const YamlTree tree(file, text);
    const YamlEntry list = find_list(file, tree.root(), list_key);
    for (const YamlEntry& entry : list.list("gpus: 8")) {
      entries_.push_back({entry.where.line});
      add_entry(*entry.value);
    }
    header_line = list.value->line;
    row_bound = entries_.size();
  }

  void scan(absl::FunctionRef<bool(const Row&)> visit) const override {
    Row row;
    for (const Entry& entry : entries_) {
      row.assign(headings.size(), {"", entry.line});
      for (const auto& [column, line, text] : entry.values) {
        if (!row[column].text.empty()) {
          refuse({file, line, headings[column].text}, "is given twice; keep one");
        }
        row[column] = {text, line};
      }
      if (!visit(row)) return;
    }
  }

 private:
  struct Value {
    std::size_t column;
    std::size_t line;
    std::string text;
  };
  struct Entry {
    std::size_t line;
    std::vector<Value> values{};
  };

  void add_entry(const YamlValue& entry) {
    for (std::size_t i = 0; i < entry.items.size(); i += 2) {
      const YamlValue& key = *entry.items[i];
      const YamlValue& value = *entry.items[i + 1];
      if (!is_one_of(key.text, "resources")) {
        add_value(key, value, Heading::Kind::kKey);
        continue;
      }
      if (value.kind == Kind::kList || !value.text.empty()) {
        refuse({file, key.line, key.text}, "is not a map; write it as {rdma: 4}");
      }
      for (std::size_t j = 0; j < value.items.size(); j += 2) {
        add_value(*value.items[j], *value.items[j + 1], Heading::Kind::kResource);
      }
    }
  }

  void add_value(const YamlValue& key, const YamlValue& value, Heading::Kind kind) {
    const auto [found, is_new] = columns_.try_emplace({squashed(key.text), kind}, headings.size());
    if (is_new) headings.push_back({key.text, key.line, kind});
    if (headings.size() > kMaxColumns) {
      refuse({file, key.line}, fmt::format("over {} different keys; remove some", kMaxColumns));
    }
    entries_.back().values.push_back({found->second, key.line, flattened(key, value)});
  }

  /// "a|b" for a list and "k=v|l=w" for a map.
  std::string flattened(const YamlValue& key, const YamlValue& value) const {
    std::string text = value.text;
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      const YamlValue& item = *value.items[i];
      if (item.kind != Kind::kScalar) {
        refuse({file, item.line, key.text}, "is nested too deeply; give plain values");
      }
      if (i > 0) text += value.kind == Kind::kMap && i % 2 == 1 ? '=' : '|';
      text += item.text;
    }
    return text;
  }

  absl::flat_hash_map<std::pair<std::string, Heading::Kind>, std::size_t> columns_;
  std::vector<Entry> entries_;
};

}  // namespace

std::unique_ptr<Table> yaml_table(std::string file, const std::string& text,
                                  std::string_view list_key) {
  return std::make_unique<YamlTable>(std::move(file), text, list_key);
}

}  // namespace berth
