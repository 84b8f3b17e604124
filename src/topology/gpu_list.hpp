#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <absl/container/inlined_vector.h>

namespace berth {

/// Device numbers on one machine.
using GpuList = absl::InlinedVector<std::uint16_t, 8>;
using GpuSpan = std::span<const std::uint16_t>;

/// "0-3,8,6", in the order given. Ends in "..." if it would be longer than `width`.
std::string list_gpus(GpuSpan gpus, std::size_t width = std::string::npos);
/// The same after "GPU" or "GPUs".
std::string name_gpus(GpuSpan gpus, std::size_t width = std::string::npos);

}  // namespace berth
