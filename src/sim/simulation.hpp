#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "berth/placement/node_placer.hpp"
#include "berth/queueing/order.hpp"
#include "berth/sim/outcome.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

enum class StopReason : std::uint8_t { kFinished, kPreempted, kMoved };

/// Hears each event of a run, in order.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Seats name nodes of `cluster`, which is the one that this run uses.
  virtual void on_start(Time time, const TraceJob& job, const Placement& placement,
                        const Cluster& cluster) = 0;
  /// All its workers stop. A job that is moved or preempted starts again later.
  virtual void on_stop(Time time, const TraceJob& job, StopReason reason) = 0;
  /// Elastic workers join a running job, or are evicted from it.
  virtual void on_resize(Time /*time*/, const TraceJob& /*job*/, bool /*grows*/,
                         const Placement& /*workers*/, const Cluster& /*cluster*/) {}
  virtual void on_drop(Time time, const TraceJob& job, std::string_view reason) = 0;
};

struct RunOptions {
  const PolicyInfo* policy = policies().data();
  const OrderInfo* order = orders().data();
  /// If false, a job that fits nowhere on arrival is dropped.
  bool wait = true;
  Preemption preemption{};
  Defrag defrag{};
  /// A job that is moved or preempted keeps its progress, and runs this much longer.
  Time restart_cost = std::chrono::seconds(300);
  /// From 0 to 1: the part of a job's duration in which it communicates, if it has the best
  /// bandwidth that it could. With less, that part takes longer in proportion.
  double comm_share = 0;
  /// What the policy may study beforehand, if anything.
  const Workload* history = nullptr;
  std::uint64_t seed = 0;
  /// The name of a job whose story to tell.
  std::string_view explain{};
  /// Whether the outcome is to show the cluster over time, as a report needs.
  bool records_timeline = false;
  Observer* observer = nullptr;
  /// Told from time to time what part of the run has been done since it was last told.
  std::function<void(double)> progress{};
};

/// Plays `workload` against the engine until nothing more can happen. A job that is still waiting
/// then is dropped.
Outcome simulate(const Cluster& cluster, const Workload& workload, const RunOptions& options);

/// The GPU volume of each of the workload's demands. A request in GPU memory is sized on the
/// largest GPU that it may use.
std::vector<Share> gpu_volumes(const Cluster& cluster, const Workload& workload);

}  // namespace berth
