#pragma once

// What a running job's seats come to, kept up as they join and leave, so that a change costs its
// own size and not the job's.

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/sim/free_domains.hpp"
#include "berth/sim/links/bandwidths.hpp"

namespace berth {

/// The domains that some seats lie in.
class Footprint {
 public:
  /// `sign` is +1 for a seat that joins and -1 for one that leaves.
  void add(const Network& network, NodeId node, int sign);
  const DomainCounts& spanned() const { return spanned_; }

 private:
  /// A node's seats, and a wider domain's parts that have any.
  absl::flat_hash_map<DomainId, int> held_;
  DomainCounts spanned_;
};

/// The ring through the GPUs of some seats.
class JobRing {
 public:
  /// As for `Footprint`.
  void add(const Network& network, const Seat& seat, int sign);
  /// There must be a seat.
  Speed speed(Bandwidths& bandwidths);
  /// Whether the cluster tells of all its nodes if they have NVLink, as of the last `speed`.
  bool is_known(const Bandwidths& bandwidths) const;

 private:
  /// A node's wiring, and the speed of the ring inside it.
  using Sort = std::tuple<std::uint32_t, double, bool>;
  struct Stop {
    int seats = 0;
    GpuList gpus{};
    /// What it is counted as. Nothing while it is in `changed_`.
    std::optional<Sort> sort{};
  };

  Footprint footprint_;
  absl::flat_hash_map<NodeId, Stop> stops_;
  /// Rings are dear, so those that a node has on the way to its last are not worked out.
  std::vector<NodeId> changed_;
  std::map<Sort, int> sorts_;
};

}  // namespace berth
