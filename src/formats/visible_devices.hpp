#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/formats/gpu_status.hpp"

namespace berth {

/// The indices of `gpus` by PCI address, which is how CUDA counts under
/// CUDA_DEVICE_ORDER=PCI_BUS_ID.
std::vector<std::size_t> in_bus_order(std::span<const GpuStatus> gpus);

/// "a lost GPU" or the like, if CUDA may not count one of `gpus`, so that its numbers for the
/// others cannot be known. Otherwise empty.
std::string_view gap_in_numbers(std::span<const GpuStatus> gpus);

struct VisibleDevices {
  /// By GPU.
  std::vector<bool> shown{};
  /// Why the others are not: the list, and any entry that does not do what it seems to.
  std::string reason{};
};

/// Which of `gpus` CUDA shows under these values of CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER; the
/// second is empty if it is not set. Throws `InputError` where that cannot be known from outside.
VisibleDevices visible_devices(std::string_view list, std::string_view order,
                               std::span<const GpuStatus> gpus);

}  // namespace berth
