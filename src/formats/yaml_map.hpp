#pragma once

// The parts of a YAML file that have fixed keys. All of this throws `InputError`.

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/formats/message.hpp"
#include "berth/formats/yaml_tree.hpp"

namespace berth {

/// A value, and the key that it stands under.
struct YamlEntry {
  Location where;
  const YamlValue* value = nullptr;

  /// `example` shows the user a value of the right kind.
  std::vector<YamlEntry> list(std::string_view example) const;
  std::vector<YamlEntry> map(std::string_view example) const;
  /// Never empty.
  std::string_view scalar() const;

  /// `parse` of the scalar. It may throw `BadValue`.
  template <class Parse>
  auto read(Parse parse) const {
    try {
      return parse(scalar());
    } catch (const BadValue& problem) {
      refuse(where, echo(value->text) + " " + problem.what());
    }
  }
};

/// A map that has no keys but those expected, in any letter case and punctuation.
class YamlMap {
 public:
  YamlMap(const std::vector<YamlEntry>& entries, const std::vector<std::string_view>& keys);

  /// The top of a file, where `version` is checked and keys that start with "x-" hold anchors.
  static YamlMap document(std::string_view file, const YamlValue& root,
                          std::vector<std::string_view> keys);

  std::optional<YamlEntry> operator[](std::string_view key) const;

  /// Sets `target` to `parse` of the scalar under `key`, if there is one.
  template <class Target, class Parse>
  void read(std::string_view key, Target& target, Parse parse) const {
    if (const std::optional<YamlEntry> entry = (*this)[key]) target = entry->read(parse);
  }

 private:
  std::vector<std::pair<std::string_view, YamlEntry>> entries_;
};

}  // namespace berth
