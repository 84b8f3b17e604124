#pragma once

#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/placement/pricing/forecast.hpp"

namespace berth::pricing {

/// What links add to the cost of taking whole GPUs: a poor ring for the worker itself, and the good
/// rings that later workers lose.
class RingPrices {
 public:
  /// `catalog` must outlive the prices.
  explicit RingPrices(const Catalog& catalog);

  void update(const Forecast& forecast);

  /// Of the `count` GPUs that the node's chooser would give. At least so many must be free.
  double cost(const NodeState& node, int count) {
    return has_choice_ && count > 0 ? look_up(node, count) : 0;
  }
  /// See `Policy::ring_lack`.
  double lack(const NodeState& node, int count) const;

 private:
  struct Size {
    int gpus;
    /// Of one perfect ring.
    double worth;
  };

  double look_up(const NodeState& node, int count);
  /// Of the rings that later workers could have, on a regular kind and on an irregular one.
  double even_worth(const Kind& kind, int whole) const;
  double worth(const Kind& kind, GpuSet free) const;

  const Catalog& catalog_;
  /// Whether the cluster has better rings and worse. If not, links cost nothing.
  bool has_choice_ = false;
  /// Smallest first.
  std::vector<Size> sizes_;
  /// By links, layout and count, until the next update.
  absl::flat_hash_map<std::tuple<const Chooser*, GpuSet, int>, double> costs_;
};

}  // namespace berth::pricing
