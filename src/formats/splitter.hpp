#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/model/demand.hpp"

namespace berth {

/// Turns a job that names only its totals into workers that suit a cluster, which must outlive it.
class Splitter {
 public:
  explicit Splitter(const Cluster& cluster);

  /// One worker if a node that the job may use has that many GPUs. Otherwise the fewest workers,
  /// differing by at most one GPU, that the empty cluster can hold; if there are none, a demand
  /// that does not fit.
  Demand split(Request whole);

  const Cluster& cluster() const { return cluster_; }

 private:
  /// Nodes with the same GPUs, and the least that any of them has of everything else.
  struct Group {
    int gpus;
    Bytes gpu_memory;
    Resources capacity;
    std::int64_t count;
  };

  /// Of the GPU nodes that `constraint` allows, most GPUs first. Nodes are looked at once for each
  /// constraint, and then only those that have its rarest label.
  const std::vector<Group>& groups(const Constraint& constraint);
  const std::vector<const Node*>& candidates(const Labels& selector);

  const Cluster& cluster_;
  std::vector<const Node*> gpu_nodes_;
  int fewest_gpus_ = kMaxGpusPerNode;
  /// Built on first use.
  absl::flat_hash_map<Labels::value_type, std::vector<const Node*>> by_label_;
  absl::flat_hash_map<Constraint, std::vector<Group>> groups_;
};

}  // namespace berth
