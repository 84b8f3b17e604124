#pragma once

#include <vector>

#include "berth/model/links.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

/// Finds rings by walking along direct fabric links. Where those are sparse, greedy growth seldom
/// closes one.
class Walks {
 public:
  explicit Walks(const LinkGraph& graph);

  /// Sets of `count` free GPUs that have such a ring, each in rising order, as far as a fixed work
  /// budget finds them.
  std::vector<GpuList> rings(GpuSpan free, int count);

 private:
  void extend(std::size_t count, int& steps);

  /// By GPU, the fastest first. Empty if the machine has no direct fabric.
  std::vector<GpuList> neighbours_;
  /// By GPU: free, and not on the path.
  std::vector<bool> is_open_;
  GpuList path_;
  std::vector<GpuList> found_;
};

}  // namespace berth
