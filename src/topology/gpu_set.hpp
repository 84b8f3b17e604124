#pragma once

#include <bit>
#include <cstdint>

#include "berth/topology/gpu_list.hpp"

namespace berth {

/// A bit for each GPU, on a machine of up to `kMostGpusInSet`.
using GpuSet = std::uint64_t;
inline constexpr int kMostGpusInSet = 64;

/// `gpus` is at least 1.
constexpr GpuSet all_gpus(int gpus) { return ~GpuSet{0} >> (kMostGpusInSet - gpus); }

inline GpuSet set_of(GpuSpan gpus) {
  GpuSet set = 0;
  for (const auto gpu : gpus) set |= GpuSet{1} << gpu;
  return set;
}

/// In rising order.
inline GpuList list_of(GpuSet set) {
  GpuList gpus;
  for (; set != 0; set &= set - 1) gpus.push_back(std::countr_zero(set));
  return gpus;
}

}  // namespace berth
