#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "berth/model/links.hpp"
#include "berth/topology/gpu_set.hpp"

namespace berth {

/// What every set of a small machine's GPUs can do. Sets that a symmetry of the links turns into
/// one another have one shape, and are studied once.
class Atlas {
 public:
  static constexpr int kMostGpus = 16;

  /// Nothing if the machine has too many GPUs or shapes.
  static std::optional<Atlas> of(const LinkGraph& graph);

  /// The same for all sets of one shape.
  GpuSet canonical(GpuSet gpus) const { return shape(gpus).sample; }
  /// Of a ring through all of them.
  double bandwidth(GpuSet gpus) const { return shape(gpus).bandwidth; }
  /// To later jobs. For each size of job, the set is cut into the best groups of that size, and
  /// each GPU in a group counts as the group's share of the machine's best ring.
  double worth(GpuSet gpus) const { return shape(gpus).worth; }

 private:
  struct Shape {
    /// The least of its sets, as numbers.
    GpuSet sample = 0;
    double bandwidth = 0;
    double worth = 0;
  };

  const Shape& shape(GpuSet gpus) const { return shapes_[shape_of_[gpus]]; }
  bool find_shapes(const LinkGraph& graph);
  void appraise();

  /// In order of their samples, so that each comes after the shapes of its subsets.
  std::vector<Shape> shapes_;
  std::vector<std::uint16_t> shape_of_;
};

}  // namespace berth
