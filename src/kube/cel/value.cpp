#include "berth/kube/cel/value.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace berth::kube::cel {
namespace {

/// The domain, and the name within it.
std::pair<std::string_view, std::string_view> split_name(std::string_view name,
                                                         std::string_view driver) {
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return {driver, name};
  return {name.substr(0, slash), name.substr(slash + 1)};
}

template <class Entry>
const Entry* find_entry(const std::vector<Entry>& entries, std::string_view domain,
                        std::string_view key, std::string_view driver) {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    const std::size_t size = entry.name.size();
    return (size == key.size() || size == domain.size() + 1 + key.size()) &&
           split_name(entry.name, driver) == std::pair(domain, key);
  });
  return found == entries.end() ? nullptr : &*found;
}

template <class Entry>
List keys_of(const std::vector<Entry>& entries, const Map& map, Scope& scope) {
  const std::span<Value> keys = scope.make<Value>(entries.size());
  std::size_t count = 0;
  for (const Entry& entry : entries) {
    const auto [domain, name] = split_name(entry.name, scope.driver);
    if (map.level == Map::Level::kNames && domain != map.domain) continue;
    const std::string_view key = map.level == Map::Level::kNames ? name : domain;
    const auto is_key = [&](const Value& one) { return *one.as<std::string_view>() == key; };
    if (std::ranges::none_of(keys.first(count), is_key)) keys[count++] = {key};
  }
  scope.steps += entries.size();
  return {keys.data(), count};
}

Value from_attribute(const AttributeValue& attribute) {
  if (const auto* text = std::get_if<std::string>(&attribute)) return {std::string_view(*text)};
  if (const auto* number = std::get_if<std::int64_t>(&attribute)) return {*number};
  if (const auto* flag = std::get_if<bool>(&attribute)) return {*flag};
  const std::string& text = std::get<VersionText>(attribute).text;
  if (const std::optional<Version> version = to_version(text)) return {*version};
  return {Failure{"not a semantic version", text}};
}

std::optional<Value> field_of_device(std::string_view key, const Scope& scope) {
  if (key == "attributes") return Value{Map{Map::Level::kDomains, false}};
  if (key == "capacity") return Value{Map{Map::Level::kDomains, true}};
  if (key == "driver") return Value{scope.driver};
  if (key == "allowMultipleAllocations") return Value{scope.device->is_shareable};
  // Not absent: a later Kubernetes may have it.
  return Value{Failure{"berth does not implement the device's field", key}};
}

}  // namespace

std::string_view Scope::keep(std::string_view text, std::string_view more) {
  const std::span<char> kept = make<char>(text.size() + more.size());
  std::ranges::copy(more, std::ranges::copy(text, kept.begin()).out);
  return {kept.data(), kept.size()};
}

std::optional<Value> look_up(const Map& map, std::string_view key, const Scope& scope) {
  if (map.level == Map::Level::kDevice) return field_of_device(key, scope);
  if (map.level == Map::Level::kDomains) {
    return Value{Map{Map::Level::kNames, map.of_capacities, key}};
  }
  if (map.of_capacities) {
    const Capacity* found = find_entry(scope.device->capacities, map.domain, key, scope.driver);
    return found ? std::optional(Value{found->value}) : std::nullopt;
  }
  const Attribute* found = find_entry(scope.device->attributes, map.domain, key, scope.driver);
  return found ? std::optional(from_attribute(found->value)) : std::nullopt;
}

std::optional<List> members(const Value& value, Scope& scope) {
  if (const List* list = value.as<List>()) return *list;
  const Map* map = value.as<Map>();
  if (!map || map->level == Map::Level::kDevice) return std::nullopt;
  return map->of_capacities ? keys_of(scope.device->capacities, *map, scope)
                            : keys_of(scope.device->attributes, *map, scope);
}

std::string_view type_name(const Value& value) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"error", "bool", "int", "string", "quantity", "semver", "list", "map", "optional"});
  static_assert(kNames.size() == std::variant_size_v<decltype(Value::data)>);
  return value.is_optional ? kNames.back() : kNames[value.data.index()];
}

}  // namespace berth::kube::cel
