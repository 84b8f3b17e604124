#pragma once

#include <compare>
#include <vector>

#include "berth/model/links.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

/// How close GPUs are to each other's memory and to the network, where links leave a choice.
class Proximity {
 public:
  /// Less is better, and the first field counts most.
  struct Distance {
    int numa_nodes = 0;
    /// Pairs of free GPUs on one NUMA node that the choice takes or parts.
    int pairs_lost = 0;
    /// Over all the GPUs, the steps by which the best path to a NIC is worse than the best kind.
    int to_nics = 0;

    auto operator<=>(const Distance&) const = default;
  };

  explicit Proximity(const LinkGraph& graph);

  /// The other calls choose among these.
  void set_free(GpuSpan free);

  Distance distance(GpuSpan gpus) const;
  /// Adds `count` of `peers` to `chosen`, from as few NUMA nodes as can be.
  void pick(GpuSpan peers, std::size_t count, GpuList& chosen);

 private:
  /// By GPU. NUMA nodes are numbered anew from 0, and all that are unknown count as one.
  GpuList numa_of_;
  std::vector<int> to_nic_;
  /// By NUMA node.
  std::vector<int> free_;
  std::vector<std::size_t> on_offer_;
};

}  // namespace berth
