#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "berth/sim/idle.hpp"

namespace berth {

/// The jobs that are going without, counted by demand.
class Backlog {
 public:
  void join(DemandId demand, Share volume);
  void leave(DemandId demand);
  /// The job leaves, but still counts as unmet until `unmet` is told to forget it.
  void drop(DemandId demand);

  std::int64_t jobs() const { return jobs_; }
  /// The idle GPUs that waiting jobs could take if all of `idle` were one pool: none if even the
  /// smallest job wants more, and no more than they want between them.
  double stranded_gpus(Share idle);
  std::vector<Unmet> unmet(bool forget_dropped);

 private:
  struct Tally {
    Share volume;
    std::int64_t waiting = 0;
    std::int64_t dropped = 0;
    bool is_listed = false;
    bool is_in_heap = false;
  };
  using Sized = std::pair<Share, DemandId>;

  IdVector<DemandId, Tally> tallies_;
  /// Both are cleared of demands that no longer belong only when they are read.
  std::vector<DemandId> listed_;
  std::priority_queue<Sized, std::vector<Sized>, std::greater<>> smallest_first_;
  std::int64_t jobs_ = 0;
  /// A real, because millions of large jobs would overflow a `Share`.
  double gpus_ = 0;
};

}  // namespace berth
