#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace berth::kube::cel {

/// As semver.org 2.0.0 defines it, less the build, which has no part in the order.
struct Version {
  /// Major, minor and patch.
  std::array<std::int64_t, 3> numbers{};
  /// Empty for a release.
  std::string_view prerelease{};

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version&) const = default;
};

/// It refers to `text`. Nothing if that is malformed, or has a number above 2^63 - 1.
std::optional<Version> to_version(std::string_view text);

}  // namespace berth::kube::cel
