#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/kube/objects/quantity.hpp"

namespace berth::kube {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPodSlots = "pods";
inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";

/// The most of anything that a node is taken to have: a pebibyte, so that thousands can be added
/// up. A larger request is read as one more than this, and so still fits nowhere.
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 50;

/// So much of each resource: CPUs in thousandths, all others in whole units.
struct Amounts {
  /// Sorted by name.
  std::vector<std::pair<std::string, std::int64_t>> entries{};

  std::optional<std::int64_t> find(std::string_view resource) const;
  /// Zero if it is not listed.
  std::int64_t of(std::string_view resource) const { return find(resource).value_or(0); }
  Amounts& operator+=(const Amounts& other);
  auto operator<=>(const Amounts&) const = default;
};

/// The first resource of which `request` asks more than is left, or nothing. A resource that is not
/// asked for never stops a pod, even where use is above capacity.
std::optional<std::string_view> lacking(const Amounts& request, const Amounts& allocatable,
                                        const Amounts& used);

/// Resources before they are rounded. Its names are views into the object being read.
class ResourceList {
 public:
  ResourceList() = default;
  explicit ResourceList(const Json& json);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool has(std::string_view resource) const;
  /// Listed from now on.
  Quantity& operator[](std::string_view resource);

  void add(const ResourceList& other);
  void raise_to(const ResourceList& other);
  /// Takes those of `other` that it does not list.
  void fill_from(const ResourceList& other);
  Amounts rounded(std::int64_t most = kMaxAmount) const;

 private:
  std::vector<std::pair<std::string_view, Quantity>> entries_;
};

inline Amounts read_amounts(const Json& json) { return ResourceList(json).rounded(); }

}  // namespace berth::kube
