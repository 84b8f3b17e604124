#pragma once

// What drivers publish for dynamic resource allocation (resource.k8s.io/v1).

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "berth/kube/objects/meta.hpp"
#include "berth/kube/objects/quantity.hpp"

namespace berth::kube {

/// A semantic version, as it was written.
struct VersionText {
  std::string text{};

  auto operator<=>(const VersionText&) const = default;
};

using AttributeValue = std::variant<bool, std::int64_t, std::string, VersionText>;

struct Attribute {
  /// "DOMAIN/NAME". One that was published without a domain has the driver's.
  std::string name{};
  AttributeValue value{};

  bool operator==(const Attribute&) const = default;
};

/// How a request for part of a capacity is rounded up.
struct RequestPolicy {
  std::optional<Quantity> fallback{};
  /// In rising order.
  std::vector<Quantity> values{};
  std::optional<Quantity> least{};
  std::optional<Quantity> most{};
  std::optional<Quantity> step{};

  auto operator<=>(const RequestPolicy&) const = default;
};

struct Capacity {
  /// As it was published, with or without a domain. Requests and results spell it the same way.
  std::string name{};
  Quantity value{};
  RequestPolicy policy{};

  auto operator<=>(const Capacity&) const = default;
};

/// Which nodes can use a device. With neither, all can.
struct Reach {
  std::string node{};
  std::optional<NodeSelector> selector{};

  auto operator<=>(const Reach&) const = default;
};

struct Device {
  std::string name{};
  /// Both are sorted by name.
  std::vector<Attribute> attributes{};
  std::vector<Capacity> capacities{};
  /// Its own, or else its slice's.
  Reach reach{};
  /// `allowMultipleAllocations`.
  bool is_shareable = false;
  /// Why berth may not hand it out, or empty. It follows "the device": "has a taint, which berth
  /// does not implement".
  std::string problem{};

  /// Null if it has none. `name` has a domain.
  const AttributeValue* attribute(std::string_view full_name) const;
  bool operator==(const Device&) const = default;
};

struct ResourceSlice {
  Meta meta{};
  std::string driver{};
  std::string pool{};
  std::int64_t generation = 0;
  /// How many slices the pool has at this generation.
  std::int64_t slices = 0;
  std::vector<Device> devices{};

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceClass {
  Meta meta{};
  /// CEL expressions, all of which must hold.
  std::vector<std::string> selectors{};
  /// The `opaque` object of each entry, as JSON.
  std::vector<std::string> configs{};

  bool operator==(const DeviceClass&) const = default;
};

/// So much of each of some capacities, sorted by name.
using Portions = std::vector<std::pair<std::string, Quantity>>;

/// What a request with these `capacity.requests` would consume of each of the device's capacities,
/// in their order. Nothing if it could not serve the request even when unused. A device that is
/// not shareable consumes nothing, and need only have as much.
std::optional<Portions> consumption(const Device& device, const Portions& asked);

/// Whether an amount is written to no more than three decimal places, so that a `Quantity` holds it
/// without rounding.
bool is_in_thousandths(std::string_view amount);

/// The expression of one of `selectors`, in a class or a claim.
std::string read_device_selector(const Json& json);

void read_object(const Json& json, ResourceSlice& slice);
void read_object(const Json& json, DeviceClass& device_class);

}  // namespace berth::kube
