#pragma once

#include <bit>
#include <chrono>
#include <compare>
#include <cstdint>
#include <utility>

namespace berth {

/// A whole number of some unit. Amounts of different units do not mix.
template <class Unit>
struct Amount {
  std::int64_t count = 0;

  /// A capacity that nobody stated. It is far above any real one and far below overflow.
  static constexpr Amount unlimited() { return {std::int64_t{1} << 60}; }
  constexpr bool is_unlimited() const { return *this == unlimited(); }
  constexpr double real() const { return static_cast<double>(count); }
  /// With only its first so many binary digits. It must not be negative.
  constexpr Amount rounded_down(int digits) const {
    const auto step = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(count) >> (digits - 1)));
    return {step == 0 ? count : count / step * step};
  }

  constexpr Amount& operator+=(Amount other) { return *this = *this + other; }
  constexpr Amount& operator-=(Amount other) { return *this = *this - other; }
  friend constexpr Amount operator+(Amount a, Amount b) { return {a.count + b.count}; }
  friend constexpr Amount operator-(Amount a, Amount b) { return {a.count - b.count}; }
  friend constexpr Amount operator*(std::int64_t times, Amount a) { return {times * a.count}; }
  /// How many whole times `b` goes into `a`.
  friend constexpr std::int64_t operator/(Amount a, Amount b) { return a.count / b.count; }
  friend constexpr auto operator<=>(Amount, Amount) = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, Amount amount) {
    return Hash::combine(std::move(hash), amount.count);
  }
};

using Millicores = Amount<struct MillicoreUnit>;
using Bytes = Amount<struct ByteUnit>;
/// Items of a named resource, such as RDMA devices.
using Count = Amount<struct CountUnit>;
/// GPU capacity in billionths of a device: fine enough that sixteen sixteenths, or three requests
/// for 8 GiB on a 24 GiB card, fill one GPU and one more MiB does not fit.
using Share = Amount<struct ShareUnit>;

inline constexpr Share kWholeGpu{1'000'000'000};
inline constexpr Millicores kCore{1000};
inline constexpr Bytes kMebibyte{std::int64_t{1} << 20};
inline constexpr Bytes kGibibyte{std::int64_t{1} << 30};

constexpr double in_gpus(Share share) { return share.real() / kWholeGpu.real(); }

/// A span, or a moment on the driver's own scale. The engine has no clock.
using Time = std::chrono::milliseconds;

constexpr double in_seconds(Time time) { return std::chrono::duration<double>(time).count(); }

}  // namespace berth
