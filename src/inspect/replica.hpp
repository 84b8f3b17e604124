#pragma once

// The parts of `inspect`.

#include "berth/inspect/findings.hpp"
#include "berth/placement/node_placer.hpp"

namespace berth {

/// A placer that holds what runs in a snapshot. Each job's id is its place there.
struct Replica {
  /// `of` must outlive it.
  explicit Replica(const Snapshot& of);

  DemandId demand_of(std::size_t job) const { return demands[snapshot.jobs[job].demand]; }

  /// Calls `visit(job, request, seat)` for each running worker, with a null seat for the others.
  template <class Visit>
  void for_each_worker(Visit visit) const {
    for (std::size_t job = 0; job < snapshot.jobs.size(); ++job) {
      const Placement& seats = placer.placement(static_cast<JobId>(job));
      std::size_t rank = 0;
      for (const Role& role : snapshot.demands[snapshot.jobs[job].demand].roles) {
        for (int worker = 0; worker < role.workers; ++worker, ++rank) {
          visit(job, role.request, seats.empty() ? nullptr : &seats[rank]);
        }
      }
    }
  }

  const Snapshot& snapshot;
  NodePlacer placer;
  std::vector<DemandId> demands;
};

/// Each of these needs `Findings::nodes`. The first two leave the replica's jobs as they are.
std::vector<Findings::JobSize> size_up(Replica& replica, const Findings& findings);
Findings::Packing judge_packing(const Replica& replica, const Findings& findings);
/// Starts those that have room.
std::vector<Findings::Wait> judge_waits(Replica& replica);
/// Carries them out. It needs the sizes and the waits.
void plan_moves(Replica& replica, Findings& findings);

}  // namespace berth
