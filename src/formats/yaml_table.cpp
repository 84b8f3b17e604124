#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/table.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/tiers.hpp"
#include "berth/formats/yaml_map.hpp"

namespace berth {
namespace {

/// Removes and returns the entry of a map that has this key.
std::optional<YamlEntry> take_key(std::vector<YamlEntry>& entries, std::string_view key) {
  const auto found = std::ranges::find_if(
      entries, [&](const YamlEntry& entry) { return is_one_of(entry.where.field, key); });
  if (found == entries.end()) return std::nullopt;
  const YamlEntry taken = *found;
  entries.erase(found);
  return taken;
}

/// Each key becomes a column, and each value is spelled as it would be in CSV. A job with `roles`
/// becomes a gang, with a row for each.
class YamlTable final : public Table {
 public:
  YamlTable(std::string name, const std::string& text, std::string_view list_key) {
    file = std::move(name);
    const YamlTree tree(file, text);
    const YamlEntry list = open_document(tree.root(), list_key);
    for (const YamlEntry& entry : list.list("gpus: 8")) add_entry(entry, list_key == "jobs");
    header_line = list.value->line;
    row_bound = rows_.size();
  }

  void scan(absl::FunctionRef<bool(const Row&)> visit) const override {
    Row row;
    for (const Source& source : rows_) {
      row.assign(headings.size(), {"", source.line});
      fill(row, entries_[source.entry]);
      fill(row, source.of_role);
      if (!visit(row)) return;
    }
  }

 private:
  struct Value {
    std::size_t column;
    std::size_t line;
    std::string text;
  };
  using Values = std::vector<Value>;
  /// Of a row.
  struct Source {
    std::size_t line;
    std::size_t entry;
    Values of_role{};
  };

  /// Returns the list of entries: the document itself, unless it is a map with one under `key`.
  YamlEntry open_document(const YamlValue& root, std::string_view key) {
    const YamlEntry bare{{file, root.line, key}, &root};
    if (root.kind != YamlValue::Kind::kMap) return bare;
    std::vector keys{key};
    if (key == "nodes") keys.emplace_back("tiers");
    const YamlMap document = YamlMap::document(file, root, keys);
    if (const std::optional<YamlEntry> list = document["tiers"]) tiers = read_tier_list(*list);
    return document[key].value_or(bare);
  }

  void fill(Row& row, const Values& values) const {
    for (const auto& [column, line, text] : values) {
      if (!row[column].text.empty()) {
        refuse({file, line, headings[column].text}, "is given twice; keep one");
      }
      row[column] = {text, line};
    }
  }

  void add_entry(const YamlEntry& entry, bool is_job) {
    std::vector<YamlEntry> keys = entry.map("gpus: 8");
    const std::optional<YamlEntry> roles = is_job ? take_key(keys, "roles") : std::nullopt;
    if (!roles) {
      rows_.push_back({entry.where.line, entries_.size()});
      entries_.push_back(values_of(keys));
      return;
    }
    const std::optional<YamlEntry> name = take_key(keys, "name");
    if (!name) refuse(roles->where, "the job has no name; give it one");
    if (!gangs_.emplace(std::string(name->scalar())).second) {
      refuse(name->where,
             echo(name->scalar()) + " is also an earlier job's; give each its own name");
    }
    keys.push_back({{file, name->where.line, "gang"}, name->value});
    entries_.push_back(values_of(keys));
    const std::vector<YamlEntry> each = roles->list("{workers: 4, gpus: 8}");
    if (each.empty()) refuse(roles->where, "is empty; add a role, or remove the key");
    for (const YamlEntry& role : each) {
      rows_.push_back({role.where.line, entries_.size() - 1, values_of(role.map("gpus: 8"))});
    }
  }

  Values values_of(const std::vector<YamlEntry>& keys) {
    Values values;
    for (const YamlEntry& key : keys) {
      if (!is_one_of(key.where.field, "resources")) {
        values.push_back(to_value(key, Heading::Kind::kKey));
      } else if (key.value->kind != YamlValue::Kind::kScalar || !key.value->text.empty()) {
        for (const YamlEntry& resource : key.map("{rdma: 4}")) {
          values.push_back(to_value(resource, Heading::Kind::kResource));
        }
      }
    }
    return values;
  }

  Value to_value(const YamlEntry& entry, Heading::Kind kind) {
    const std::size_t line = entry.where.line;
    const std::string_view key = entry.where.field;
    const auto [found, is_new] = columns_.try_emplace({squashed(key), kind}, headings.size());
    if (is_new) headings.push_back({std::string(key), line, kind});
    if (headings.size() > kMaxColumns) {
      refuse({file, line}, fmt::format("over {} different keys; remove some", kMaxColumns));
    }
    return {found->second, line, flattened(key, *entry.value)};
  }

  /// "a|b" for a list and "k=v|l=w" for a map.
  std::string flattened(std::string_view key, const YamlValue& value) const {
    std::string text = value.text;
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      const YamlValue& item = *value.items[i];
      if (item.kind != YamlValue::Kind::kScalar) {
        refuse({file, item.line, key}, "is nested too deeply; give plain values");
      }
      if (i > 0) text += value.kind == YamlValue::Kind::kMap && i % 2 == 1 ? '=' : '|';
      text += item.text;
    }
    return text;
  }

  absl::flat_hash_map<std::pair<std::string, Heading::Kind>, std::size_t> columns_;
  absl::flat_hash_set<std::string> gangs_;
  std::vector<Values> entries_;
  std::vector<Source> rows_;
};

}  // namespace

std::unique_ptr<Table> yaml_table(std::string file, const std::string& text,
                                  std::string_view list_key) {
  return std::make_unique<YamlTable>(std::move(file), text, list_key);
}

}  // namespace berth
