#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "berth/sim/free_domains.hpp"
#include "berth/sim/links/alike_domains.hpp"

namespace berth {

class LikeWorkers;

/// The best that a job could get on the empty cluster, within its constraints and the closeness
/// that it requires. Elastic workers are left out.
///
/// For like workers the answers are exact. For unlike ones that would be bin packing, so they are
/// the best of a few real placements: always within reach, if not always the best.
class Yardstick {
 public:
  /// All must outlive this.
  Yardstick(const Cluster& cluster, const Network& network, Bandwidths& bandwidths);
  ~Yardstick();

  /// Each level is taken alone. The largest `int` where no way is found.
  DomainCounts fewest_domains(const Demand& demand);
  /// The most bandwidth, and whether any placement is all on fabric. The job is of whole GPUs.
  Speed best_speed(const Demand& demand);

  /// Bounds that no placement beats, and that cost no search even for unlike workers.
  DomainCounts bound_on_domains(const Demand& demand);
  Speed bound_on_speed(const Demand& demand);

 private:
  struct Tables;

  /// Compiles the requests, which can tell more nodes apart.
  AlikeDomains& alike_for(const Demand& demand);
  LikeWorkers& like_workers(const Demand& demand);
  std::vector<Placement> packings(const Demand& demand);
  int widest_level(const Demand& demand) const {
    return demand.closeness.require.value_or(network_.top());
  }

  const Network& network_;
  Bandwidths& bandwidths_;
  Ledger empty_;
  std::optional<AlikeDomains> alike_;
  std::unique_ptr<Tables> tables_;
};

}  // namespace berth
