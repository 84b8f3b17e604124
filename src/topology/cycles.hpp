#pragma once

#include <cstddef>
#include <cstdint>

#include <absl/functional/function_ref.h>

#include "berth/topology/gpu_list.hpp"

namespace berth {

/// Searches a small graph for cycles through all its vertices. All the searches of one object share
/// a work budget, past which they give the best found so far.
class Cycles {
 public:
  static constexpr std::size_t kMostVertices = 64;

  /// From 3 to `kMostVertices`.
  explicit Cycles(std::size_t vertices) : size_(vertices) {}

  /// Joins each pair by `lanes(a, b)` lanes each way.
  void open(absl::FunctionRef<int(std::size_t, std::size_t)> lanes);

  /// Writes a cycle, or returns false and leaves `cycle` alone.
  bool find(GpuList& cycle) { return pack_up_to(1, cycle) > 0; }
  /// The most one-way cycles that share no lane. Writes one of them, if there is any.
  int pack(GpuList& cycle);

 private:
  using Set = std::uint64_t;

  /// Enough to try every path through 8 vertices three times over, in well under a millisecond.
  static constexpr int kSteps = 50'000;

  int pack_up_to(int enough, GpuList& cycle);
  void begin_cycle(int packed, std::size_t least_second);
  void extend(int packed, std::size_t second, std::size_t last, Set unvisited);
  void use(std::size_t from, std::size_t to, int lanes);
  bool is_done() const { return most_ >= enough_ || steps_ <= 0; }

  std::size_t size_;
  /// Not yet used, row by row.
  absl::InlinedVector<int, 64> lanes_;
  /// Where each vertex still has a lane to.
  absl::InlinedVector<Set, 16> exits_;
  /// Of the first cycle in hand, and of the first in the best packing.
  GpuList path_;
  GpuList best_;
  int most_ = 0;
  int enough_ = 0;
  int steps_ = kSteps;
};

}  // namespace berth
