#pragma once

// What a ring collective can use of a machine's links. docs/links.md gives the model.

#include "berth/model/links.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

/// Rings within this factor of the best are as good. Measured bandwidths vary by about so much, and
/// the kinds of PCIe path differ by more.
inline constexpr double kRingTie = 0.9;

struct Ring {
  /// Each is next to the following one, and the last to the first.
  GpuList gpus{};
  /// What each GPU sends and receives over all the rings that can run at once, in GB/s. Zero for a
  /// single GPU.
  double bandwidth = 0;
  /// Every hop is NVLink or XGMI. False for a single GPU.
  bool on_fabric = false;
};

/// The best that just these GPUs can do, in whatever order they are given.
Ring ring_through(const LinkGraph& graph, GpuSpan gpus);

}  // namespace berth
