#pragma once

// The bandwidth of a ring collective through a job's GPUs. docs/figures.md gives the model.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "berth/placement/ledger.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// Of a ring, or of some of its hops. The default is that of no hop at all.
struct Speed {
  double bandwidth = std::numeric_limits<double>::infinity();
  bool on_fabric = true;

  /// With these hops too.
  void limit_by(const Speed& hops) {
    bandwidth = std::min(bandwidth, hops.bandwidth);
    on_fabric &= hops.on_fabric;
  }
  bool is_at_least(const Speed& other) const {
    return bandwidth >= other.bandwidth && (on_fabric || !other.on_fabric);
  }
};

class Bandwidths {
 public:
  /// Both must outlive this.
  Bandwidths(const Cluster& cluster, const Network& network);
  ~Bandwidths();

  /// Of the ring through these GPUs of one node.
  Speed ring(NodeId node, GpuList gpus);
  /// Of the hops between a node that is so wired and the others of its domain of `level`.
  Speed leaving(std::uint32_t wiring, int level) const;
  /// Through the seats' GPUs, which are whole ones, if on each node they were the best so many.
  Speed at_best(std::span<const Seat> seats);
  /// The most that a node allows a job which has so many of its GPUs and spans a domain of `level`.
  Speed at_best(NodeId node, int gpus, int level);

  /// Equal for nodes that are linked alike, inside and out.
  std::uint32_t wiring_of(NodeId node) const { return wiring_of_[node]; }
  /// Whether the cluster tells if such a node has NVLink.
  bool is_known(std::uint32_t wiring) const;

 private:
  struct Wiring;

  const Network& network_;
  /// Zero if there is no such tier.
  int nvlink_level_ = 0;
  std::vector<Wiring> wirings_;
  IdVector<NodeId, std::uint32_t> wiring_of_;
};

}  // namespace berth
