#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "berth/formats/gpu_status.hpp"
#include "berth/model/links.hpp"

namespace berth {

bool has_nvidia_smi();

struct SmiReport {
  std::shared_ptr<const LinkGraph> links{};
  /// As many as `links` has.
  std::vector<GpuStatus> gpus{};
};

/// Asks nvidia-smi how this machine's GPUs stand, and for their links if `links` is null. Throws
/// `InputError` if `links` is of another number of GPUs, and otherwise `std::runtime_error`.
SmiReport ask_nvidia_smi(std::shared_ptr<const LinkGraph> links, std::chrono::seconds limit);

}  // namespace berth
