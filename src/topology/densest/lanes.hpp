#pragma once

// Vectors of 16 bytes, which every 64-bit processor has. GCC does not find the solver's minima and
// maxima to vectorise when they are written as loops.

#include <cstdint>
#include <cstring>

namespace berth {

using Shorts [[gnu::vector_size(16)]] = std::int16_t;
using Ints [[gnu::vector_size(16)]] = std::int32_t;
using Floats [[gnu::vector_size(16)]] = float;

template <typename Lanes>
Lanes load_lanes(const auto* first) {
  Lanes lanes;
  static_assert(sizeof(lanes[0]) == sizeof(*first));
  std::memcpy(&lanes, first, sizeof(lanes));
  return lanes;
}

}  // namespace berth
