#pragma once

#include <optional>
#include <vector>

#include "berth/sim/domains.hpp"
#include "berth/sim/likeness.hpp"

namespace berth {

/// The best that a job could get on the empty cluster, within its constraints and the closeness
/// that it requires. Elastic workers are left out.
///
/// For like workers the answers are exact. For unlike ones that would be bin packing, so they are
/// the best of a few real placements: always within reach, if not always the best.
class Yardstick {
 public:
  /// All must outlive this.
  Yardstick(const Cluster& cluster, const Network& network, Bandwidths& bandwidths);

  /// Each level is taken alone. The largest `int` where no way is found.
  DomainCounts fewest_domains(const Demand& demand);
  /// The most bandwidth, and whether any placement is all on fabric. The job is of whole GPUs.
  Speed best_speed(const Demand& demand);

 private:
  /// Compiles the requests, which can tell more nodes apart.
  Likeness& likeness_for(const Demand& demand);
  std::vector<Placement> packings(const Demand& demand);
  int widest_level(const Demand& demand) const {
    return demand.closeness.require.value_or(network_.top());
  }

  const Network& network_;
  Bandwidths& bandwidths_;
  Ledger empty_;
  std::optional<Likeness> likeness_;
};

}  // namespace berth
