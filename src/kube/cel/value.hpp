#pragma once

// Values own nothing. They are views of the expression, of the device, or of a scope's memory.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "berth/kube/cel/version.hpp"
#include "berth/kube/objects/device.hpp"

namespace berth::kube::cel {

struct Value;

/// Nothing tests for one: it is passed up, unless the rest of a `&&`, `||`, `exists` or `all`
/// decides without it. So to fail where Kubernetes has a value can withhold a verdict, but never
/// change one, and that is how values that berth does not implement are refused.
struct Failure {
  std::string_view what{};
  std::string_view subject{};
};

struct List {
  const Value* first = nullptr;
  std::size_t size = 0;
};

/// `device`, or one of the maps in it.
struct Map {
  enum class Level : std::uint8_t { kDevice, kDomains, kNames };

  Level level = Level::kDevice;
  /// As against attributes.
  bool of_capacities = false;
  std::string_view domain{};
};

/// An optional without a value.
struct Absent {};

struct Value {
  std::variant<Failure, bool, std::int64_t, std::string_view, Quantity, Version, List, Map, Absent>
      data{};
  bool is_optional = false;

  /// Null if it is something else, or is inside an optional.
  template <class T>
  const T* as() const {
    return is_optional ? nullptr : std::get_if<T>(&data);
  }
  template <class... Types>
  bool is_any() const {
    return ((as<Types>() != nullptr) || ...);
  }
};

inline std::span<const Value> items_of(List list) { return {list.first, list.size}; }

/// About one for each byte of the longest expression, so that in practice only loops reach it.
inline constexpr std::size_t kMostSteps = 10'000;
inline constexpr Failure kTooCostly{"it takes more than berth's limit of 10,000 steps"};

/// What one evaluation works with.
struct Scope {
  std::pmr::memory_resource& memory;
  std::string_view driver{};
  /// Null while constants are worked out, none of which is a `Map`.
  const Device* device = nullptr;
  std::size_t steps = 0;

  /// Once it is false it stays so.
  [[nodiscard]] bool can_spend(std::size_t more) { return (steps += more) <= kMostSteps; }

  template <class T>
  std::span<T> make(std::size_t count) {
    T* const first = std::pmr::polymorphic_allocator<T>(&memory).allocate(count);
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }
  std::string_view keep(std::string_view text, std::string_view more = "");
};

/// Nothing if it has no such key. Every domain is found, if only as an empty map.
std::optional<Value> look_up(const Map& map, std::string_view key, const Scope& scope);

/// The items of a list or the keys of a map. Nothing for any other value.
std::optional<List> members(const Value& value, Scope& scope);

/// What the type is called in messages.
std::string_view type_name(const Value& value);

}  // namespace berth::kube::cel
