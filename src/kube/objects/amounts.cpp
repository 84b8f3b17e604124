#include "berth/kube/objects/amounts.hpp"

#include <algorithm>

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

template <class Entries>
auto place_of(Entries& entries, std::string_view name) {
  return std::ranges::partition_point(entries, [&](const auto& one) { return one.first < name; });
}

template <class Entries>
auto& reach(Entries& entries, std::string_view name) {
  const auto place = place_of(entries, name);
  if (place != entries.end() && place->first == name) return place->second;
  return entries.emplace(place, name, typename Entries::value_type::second_type{})->second;
}

}  // namespace

std::optional<std::int64_t> Amounts::find(std::string_view resource) const {
  const auto place = place_of(entries, resource);
  if (place == entries.end() || place->first != resource) return std::nullopt;
  return place->second;
}

Amounts& Amounts::operator+=(const Amounts& other) {
  for (const auto& [resource, amount] : other.entries) reach(entries, resource) += amount;
  return *this;
}

std::optional<std::string_view> lacking(const Amounts& request, const Amounts& allocatable,
                                        const Amounts& used) {
  for (const auto& [resource, amount] : request.entries) {
    if (amount > 0 && amount > allocatable.of(resource) - used.of(resource)) return resource;
  }
  return std::nullopt;
}

ResourceList::ResourceList(const Json& json) {
  json.fields(
      [&](std::string_view key, const Json& value) { (*this)[key] = read_quantity(value); });
}

bool ResourceList::has(std::string_view resource) const {
  const auto place = place_of(entries_, resource);
  return place != end() && place->first == resource;
}

Quantity& ResourceList::operator[](std::string_view resource) { return reach(entries_, resource); }

void ResourceList::add(const ResourceList& other) {
  for (const auto& [resource, quantity] : other) {
    Quantity& own = (*this)[resource];
    own = own + quantity;
  }
}

void ResourceList::raise_to(const ResourceList& other) {
  for (const auto& [resource, quantity] : other) {
    Quantity& own = (*this)[resource];
    own = std::max(own, quantity);
  }
}

void ResourceList::fill_from(const ResourceList& other) {
  for (const auto& [resource, quantity] : other) {
    if (!has(resource)) (*this)[resource] = quantity;
  }
}

Amounts ResourceList::rounded(std::int64_t most) const {
  Amounts amounts;
  amounts.entries.reserve(entries_.size());
  for (const auto& [resource, quantity] : entries_) {
    const Quantity::Wide exact = resource == kCpu ? quantity.thousandths : quantity.whole();
    amounts.entries.emplace_back(resource, std::min<Quantity::Wide>(exact, most));
  }
  return amounts;
}

}  // namespace berth::kube
