#include "berth/topology/atlas.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "berth/topology/ring.hpp"

namespace berth {
namespace {

/// As many as 10 GPUs have without any symmetry.
constexpr std::size_t kMostShapes = 1024;
/// A symmetry that takes longer to find is passed over, which only makes more shapes.
constexpr int kSymmetrySteps = 2000;
/// Nearly all jobs in the published traces take a power of two, so other sizes count for little.
constexpr double kOddSizeWeight = 0.125;

/// `image` keeps the links among the first `settled` GPUs. Rearranges the rest, with the one at
/// `pick` next, so that it keeps them all; or returns false and leaves it alone.
// NOLINTNEXTLINE(misc-no-recursion): a level for each GPU.
bool complete(const LinkGraph& graph, GpuList& image, std::size_t settled, std::size_t pick,
              int& steps) {
  for (std::size_t gpu = 0; gpu < settled; ++gpu) {
    if (graph.link(gpu, settled) != graph.link(image[gpu], image[pick])) return false;
  }
  if (settled + 1 == image.size()) return true;
  std::swap(image[settled], image[pick]);
  for (std::size_t next = settled + 1; next < image.size() && --steps > 0; ++next) {
    if (complete(graph, image, settled + 1, next, steps)) return true;
  }
  std::swap(image[settled], image[pick]);
  return false;
}

/// A few renumberings that keep every link, and from which all others follow: for each GPU, enough
/// to take it wherever it can go while the GPUs before it stay put.
std::vector<GpuList> symmetries(const LinkGraph& graph) {
  std::vector<GpuList> found;
  GpuList identity(graph.gpus);
  std::iota(identity.begin(), identity.end(), 0);
  GpuList orbit = identity;
  for (std::size_t from = identity.size(); from-- > 0;) {
    for (std::size_t to = from + 1; to < identity.size(); ++to) {
      GpuList image = identity;
      int steps = kSymmetrySteps;
      if (orbit[from] == orbit[to] || !complete(graph, image, from, to, steps)) continue;
      for (const auto gpu : identity) {
        const auto [joined, joining] = std::pair(orbit[gpu], orbit[image[gpu]]);
        std::ranges::replace(orbit, joining, joined);
      }
      found.push_back(image);
    }
  }
  return found;
}

GpuSet renumbered(GpuSet gpus, const GpuList& image) {
  GpuSet result = 0;
  for (; gpus != 0; gpus &= gpus - 1) result |= GpuSet{1} << image[std::countr_zero(gpus)];
  return result;
}

}  // namespace

std::optional<Atlas> Atlas::of(const LinkGraph& graph) {
  Atlas atlas;
  if (graph.gpus > kMostGpus || !atlas.find_shapes(graph)) return std::nullopt;
  for (Shape& shape : atlas.shapes_) {
    shape.bandwidth = ring_through(graph, list_of(shape.sample)).bandwidth;
  }
  atlas.appraise();
  return atlas;
}

bool Atlas::find_shapes(const LinkGraph& graph) {
  constexpr std::uint16_t kUnseen = kMostShapes;
  const std::vector<GpuList> images = symmetries(graph);
  shape_of_.assign(std::size_t{1} << graph.gpus, kUnseen);
  std::vector<GpuSet> reached;
  for (GpuSet sample = 0; sample < shape_of_.size(); ++sample) {
    if (shape_of_[sample] != kUnseen) continue;
    if (shapes_.size() == kMostShapes) return false;
    const auto id = static_cast<std::uint16_t>(shapes_.size());
    shapes_.push_back({sample});
    shape_of_[sample] = id;
    for (reached = {sample}; !reached.empty();) {
      const GpuSet gpus = reached.back();
      reached.pop_back();
      for (const GpuList& image : images) {
        const GpuSet other = renumbered(gpus, image);
        if (std::exchange(shape_of_[other], id) == kUnseen) reached.push_back(other);
      }
    }
  }
  return true;
}

void Atlas::appraise() {
  using BySize = std::array<double, kMostGpus + 1>;
  BySize best{};
  for (const Shape& shape : shapes_) {
    double& of_size = best[std::popcount(shape.sample)];
    of_size = std::max(of_size, shape.bandwidth);
  }
  // For each shape, the most that the bandwidths of disjoint groups add up to.
  std::vector<BySize> packed(shapes_.size());
  for (std::size_t id = 1; id < shapes_.size(); ++id) {
    const GpuSet others = shapes_[id].sample & (shapes_[id].sample - 1);
    const GpuSet lowest = shapes_[id].sample - others;
    packed[id] = packed[shape_of_[others]];
    for (GpuSet mates = others; mates != 0; mates = (mates - 1) & others) {
      const int size = 1 + std::popcount(mates);
      const double rest = packed[shape_of_[others - mates]][size];
      packed[id][size] = std::max(packed[id][size], bandwidth(lowest | mates) + rest);
    }
    for (unsigned size = 2; size <= kMostGpus; ++size) {
      const double weight = std::has_single_bit(size) ? 1 : kOddSizeWeight;
      if (best[size] > 0) shapes_[id].worth += weight * size * packed[id][size] / best[size];
    }
  }
}

}  // namespace berth
