#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace berth::kube {

class Json;

/// An amount in thousandths, to which the API server rounds every resource up. Sums are exact, and
/// are rounded to whole units once, at the end.
struct Quantity {
  __extension__ using Wide = __int128;

  Wide thousandths = 0;

  /// Rounded up.
  Wide whole() const { return (thousandths + 999) / 1000; }

  friend Quantity operator+(Quantity a, Quantity b) { return {a.thousandths + b.thousandths}; }
  auto operator<=>(const Quantity&) const = default;
};

/// "100m", "1.5Gi", "3k", "1e3". Nothing if it is malformed or negative. As in Kubernetes, none is
/// above 2^63 - 1.
std::optional<Quantity> to_quantity(std::string_view text);

Quantity read_quantity(const Json& json);

/// Decimal digits, with or without a sign, and nothing else.
std::optional<std::int64_t> to_integer(std::string_view text);

}  // namespace berth::kube
