#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// yaml-cpp reads a few MiB a second.
inline constexpr std::size_t kMaxYamlMebibytes = 4;

struct YamlValue {
  enum class Kind : std::uint8_t { kScalar, kList, kMap };

  Kind kind = Kind::kScalar;
  std::size_t line = 1;
  /// Of a scalar; empty for null.
  std::string text{};
  /// A map's keys and values alternate. Its keys are distinct scalars, with `<<` merged in.
  std::vector<const YamlValue*> items{};
};

/// One YAML document, which is known to stay small and shallow when its aliases are followed, so
/// that it is safe to walk.
class YamlTree {
 public:
  /// Throws `InputError`.
  YamlTree(std::string_view file, const std::string& text);
  YamlTree(const YamlTree&) = delete;
  YamlTree& operator=(const YamlTree&) = delete;

  const YamlValue& root() const { return *root_; }

 private:
  std::deque<YamlValue> values_;
  const YamlValue* root_ = nullptr;
};

}  // namespace berth
