#pragma once

#include <cstddef>
#include <vector>

#include "berth/model/cluster.hpp"

namespace berth {

/// Clusters of any size with the same mix of nodes as one, which must outlive this. Each has all
/// the nodes of the next smaller, and the one of the original's size is the original.
///
/// Domains keep their sizes: they fill one after another, and copies of nodes form new ones.
class ClusterScale {
 public:
  explicit ClusterScale(const Cluster& original);

  Cluster with_nodes(std::size_t count) const;

  /// So many more nodes bring about one more of even the rarest kind.
  std::size_t period() const { return period_; }

 private:
  const Cluster& original_;
  /// Positions of its nodes, in the order that they join.
  std::vector<std::size_t> order_;
  std::size_t period_ = 1;
};

}  // namespace berth
