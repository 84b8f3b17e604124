#pragma once

// What one `berth place` tells the others on its machine.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct GpuClaim {
  struct Gpu {
    std::size_t index = 0;
    /// Empty if it is not known. Where it is, it decides: a container has indices of its own.
    std::string uuid{};

    bool operator==(const Gpu&) const = default;
  };

  /// Its command runs on `gpus`. Otherwise it waits for any `count` of them.
  bool granted = false;
  std::size_t count = 0;
  /// Its place in the line; the lowest goes first.
  std::uint64_t ticket = 0;
  /// The name of the claim whose command made this one, if any.
  std::string within{};
  std::vector<Gpu> gpus{};

  bool operator==(const GpuClaim&) const = default;
};

std::string format_claim(const GpuClaim& claim);

/// Nothing if it is damaged, or of another version.
std::optional<GpuClaim> parse_claim(std::string_view text);

}  // namespace berth
