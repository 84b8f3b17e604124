#pragma once

#include <cstdint>
#include <span>

#include <absl/container/inlined_vector.h>

namespace berth {

/// Device numbers on one machine.
using GpuList = absl::InlinedVector<std::uint16_t, 8>;
using GpuSpan = std::span<const std::uint16_t>;

}  // namespace berth
