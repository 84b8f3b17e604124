#pragma once

#include <cstddef>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/model/links.hpp"
#include "berth/topology/gpu_set.hpp"

namespace berth {

/// The points that go-gpuallocator and HAMi both give to pairs of GPUs. Sets here are of positions
/// in the list of candidates.
class LinkScores {
 public:
  /// Both take exponential time, so they are shown only so many of the candidates.
  static constexpr std::size_t kMostCandidates = 16;

  /// Keeps the first `kMostCandidates`.
  LinkScores(const LinkGraph& graph, GpuList candidates);

  int size() const { return static_cast<int>(candidates_.size()); }
  /// Over all pairs. A position past the last candidate scores nothing.
  int of(GpuSet positions) const;
  GpuList gpus_at(GpuSet positions) const;

 private:
  GpuList candidates_;
  std::vector<int> scores_;
};

/// Visits `taken` with each `count` of `among` added, in dictionary order.
void for_each_combination(GpuSet among, int count, GpuSet taken,
                          absl::FunctionRef<void(GpuSet)> visit);

}  // namespace berth
