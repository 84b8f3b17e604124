#include "berth/inspect/replica.hpp"

#include <utility>

#include "berth/placement/devices/outfitting.hpp"

namespace berth {

Replica::Replica(const Snapshot& of) : snapshot(of), placer(of.cluster, {}) {
  // First, since each new rule has to count all that are seated.
  demands.reserve(of.demands.size());
  for (const Demand& demand : of.demands) demands.push_back(placer.enrol(demand));
  for (std::size_t job = 0; job < of.jobs.size(); ++job) {
    Placement seats;
    for (const auto& [node, gpus, grants] : of.jobs[job].workers) {
      seats.push_back(seat_with(of.cluster, node, {gpus.begin(), gpus.end()}, grants));
    }
    if (!seats.empty()) placer.observe(static_cast<JobId>(job), demand_of(job), std::move(seats));
  }
}

}  // namespace berth
