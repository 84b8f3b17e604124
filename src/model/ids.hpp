#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <vector>

namespace berth {

/// A node's position in its cluster.
enum class NodeId : std::uint32_t {};
/// Chosen by the driver. The engine keeps tables by id, so ids should be dense and reused.
enum class JobId : std::uint32_t {};
/// A distinct `Demand`, as numbered by the placer that was told of it.
enum class DemandId : std::uint32_t {};
/// A queue's position in its tree.
enum class QueueId : std::uint32_t {};

template <class Id>
  requires std::is_enum_v<Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

/// A vector that only its own kind of id can index.
template <class Id, class T>
class IdVector : private std::vector<T> {
  using Base = std::vector<T>;

 public:
  using Base::Base, Base::begin, Base::end, Base::size, Base::empty, Base::clear, Base::resize;

  T& operator[](Id id) { return Base::operator[](index_of(id)); }
  const T& operator[](Id id) const { return Base::operator[](index_of(id)); }

  /// All its ids, in order.
  auto ids() const {
    return std::views::iota(std::size_t{0}, size()) |
           std::views::transform([](std::size_t index) { return static_cast<Id>(index); });
  }

  Id add(T value) {
    Base::push_back(std::move(value));
    return static_cast<Id>(size() - 1);
  }

  /// The element for `id`, after growing to include it.
  T& reach(Id id) {
    if (index_of(id) >= size()) resize(index_of(id) + 1);
    return (*this)[id];
  }
};

}  // namespace berth
