// Why each waiting job waits.

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "berth/inspect/replica.hpp"

namespace berth {
namespace {

Share gpus_asked_by(const Demand& demand) {
  Share gpus;
  for (const auto& [workers, request, elastic, groups] : demand.roles) {
    gpus += workers * std::max(request.gpus * request.share,
                               request.devices ? request.devices->most_gpu : Share{});
  }
  return gpus;
}

std::vector<std::size_t> waiting_in_turn(const Snapshot& snapshot) {
  std::vector<std::size_t> line;
  for (std::size_t job = 0; job < snapshot.jobs.size(); ++job) {
    if (snapshot.jobs[job].workers.empty()) line.push_back(job);
  }
  std::ranges::stable_sort(line, {}, [&](std::size_t job) {
    return std::pair(-std::int64_t{snapshot.jobs[job].priority}, snapshot.jobs[job].submitted);
  });
  return line;
}

Findings::Wait::State state_for(const Blocker& blocker) {
  using enum Findings::Wait::State;
  if (blocker.never) return kNever;
  return blocker.cause == Blocker::Cause::kOrder ? kHasRoom : kNoRoom;
}

}  // namespace

std::vector<Findings::Wait> judge_waits(Replica& replica) {
  using enum Findings::Wait::State;
  const Snapshot& snapshot = replica.snapshot;
  const std::vector<std::size_t> line = waiting_in_turn(snapshot);
  std::vector<Findings::Wait> waits;
  absl::flat_hash_map<DemandId, Blocker> blockers;
  for (const std::size_t id : line) {
    const Snapshot::Job& job = snapshot.jobs[id];
    const DemandId demand = replica.demand_of(id);
    const auto [known, is_new] = blockers.try_emplace(demand);
    if (is_new) known->second = replica.placer.blocker(demand);
    const Blocker& blocker = known->second;
    Findings::Wait& wait =
        waits.emplace_back(Findings::Wait{job.name, id, gpus_asked_by(snapshot.demands[job.demand]),
                                          state_for(blocker), blocker.reason, job.said});
    if (blocker.more_nodes_would_help() && !job.ruled_out.empty()) {
      wait.why += ". Ruled out: " + job.ruled_out;
    }
    if (!blocker.never) replica.placer.expect(demand);
  }

  // Only now, so that each reason is of the cluster as it is.
  for (std::size_t turn = 0; turn < line.size(); ++turn) {
    const auto job = static_cast<JobId>(line[turn]);
    if (waits[turn].state != kHasRoom) continue;
    if (!replica.placer.try_place(job, replica.demand_of(line[turn]))) waits[turn].state = kOutrun;
  }

  for (const auto& [name, gpus, why, said] : snapshot.held) {
    waits.push_back({name, std::nullopt, gpus * kWholeGpu, kHeld, why, said});
  }
  std::ranges::stable_partition(waits, [](const auto& wait) { return wait.gpus > Share{}; });
  return waits;
}

}  // namespace berth
