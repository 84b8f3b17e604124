#pragma once

// A ResourceClaim: what it asks, and what it has been given.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/device.hpp"
#include "berth/kube/objects/shared.hpp"

namespace berth::kube {

/// With it, kube-controller-manager takes a claim's devices back when its last pod has ended.
inline constexpr std::string_view kClaimFinalizer = "resource.kubernetes.io/delete-protection";
/// The API server's limits for one claim.
inline constexpr std::size_t kMostResults = 32;
inline constexpr std::size_t kMostConsumers = 256;

/// An `exactly`, or one of `firstAvailable`.
struct DeviceOption {
  /// As results name it: "REQUEST" or "REQUEST/SUBREQUEST".
  std::string name{};
  std::string device_class{};
  /// CEL expressions, all of which must hold.
  std::vector<std::string> selectors{};
  /// Nothing for `All`.
  std::optional<std::int64_t> count = 1;
  Portions capacity{};
  bool admin_access = false;
  /// The list as JSON, or empty. Results carry a copy, by which they outlast a later taint.
  std::string tolerations{};

  auto operator<=>(const DeviceOption&) const = default;
};

struct DeviceRequest {
  std::string name{};
  /// The best first. Never empty, unless the claim has a problem.
  std::vector<DeviceOption> options{};

  auto operator<=>(const DeviceRequest&) const = default;
};

struct DeviceConstraint {
  /// Names of requests or of options. Empty for all.
  std::vector<std::string> requests{};
  /// With its domain.
  std::string attribute{};
  /// `distinctAttribute`, as against `matchAttribute`.
  bool is_distinct = false;

  auto operator<=>(const DeviceConstraint&) const = default;
};

struct DeviceConfig {
  /// As in a constraint.
  std::vector<std::string> requests{};
  /// Its `opaque` object, as JSON.
  std::string opaque{};

  auto operator<=>(const DeviceConfig&) const = default;
};

struct ClaimSpec {
  std::vector<DeviceRequest> requests{};
  std::vector<DeviceConstraint> constraints{};
  std::vector<DeviceConfig> configs{};

  auto operator<=>(const ClaimSpec&) const = default;
};

/// Whether a constraint or a config with these `requests` bears on that option.
bool covers(const std::vector<std::string>& requests, const DeviceRequest& request,
            const DeviceOption& option);

struct DeviceResult {
  /// The option's name.
  std::string request{};
  std::string driver{};
  std::string pool{};
  std::string device{};
  bool admin_access = false;
  /// Empty unless it is a share.
  std::string share_id{};
  Portions consumed{};
  /// The option's. They are only written, never read.
  std::string tolerations{};

  bool operator==(const DeviceResult&) const = default;
};

struct Allocation {
  std::vector<DeviceResult> results{};
  /// Where its pods may run. Nothing for anywhere.
  std::optional<NodeSelector> nodes{};
  /// The rest are only written, never read.
  std::vector<DeviceConfig> class_configs{};
  std::vector<DeviceConfig> claim_configs{};

  bool operator==(const Allocation&) const = default;
};

/// One of `reservedFor`.
struct ClaimUser {
  std::string api_group{};
  std::string resource = "pods";
  std::string name{};
  std::string uid{};

  bool operator==(const ClaimUser&) const = default;
};

struct ResourceClaim {
  Meta meta{};
  /// The uid of its controller, which for a claim made from a template is the pod. Or empty.
  std::string owner{};
  std::vector<std::string> finalizers{};
  /// The claims of one template share theirs.
  Shared<ClaimSpec> spec{};
  std::optional<Allocation> allocation{};
  std::vector<ClaimUser> consumers{};
};

void read_object(const Json& json, ResourceClaim& claim, Pool<ClaimSpec>& specs);

}  // namespace berth::kube
