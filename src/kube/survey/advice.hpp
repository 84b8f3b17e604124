#pragma once

#include <cstdint>
#include <string_view>

#include "berth/model/snapshot.hpp"

namespace berth::kube {

/// The pods with GPUs that one scheduler has placed, by how they asked.
struct GpuPods {
  std::int64_t by_resource = 0;
  std::int64_t by_claim = 0;
  std::int64_t through_hami = 0;
};

/// What would make the scheduler of that name pack them.
Snapshot::Scheduler advise(std::string_view name, const GpuPods& pods,
                           std::string_view gpu_resource);

}  // namespace berth::kube
