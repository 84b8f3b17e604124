#pragma once

// For simulation*.cpp alone.

#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "berth/queueing/scheduler.hpp"
#include "berth/sim/departures.hpp"
#include "berth/sim/links/link_meter.hpp"
#include "berth/sim/meter.hpp"
#include "berth/sim/simulation.hpp"
#include "berth/sim/story.hpp"

namespace berth {

/// The driver that owns the future: it tells the engine of each arrival and departure as it falls
/// due, and of nothing sooner.
class Simulation {
 public:
  Simulation(const Cluster& cluster, const Workload& workload, const RunOptions& options);

  Outcome run();

 private:
  /// A job, or one elastic member of a job.
  struct Slot {
    const TraceJob* job = nullptr;
    DemandId demand{};
    std::optional<JobId> gang{};
    /// Of a member.
    std::uint32_t role = 0;
    bool is_waiting = false;
    bool has_started = false;
    /// Those running and all that it could use, members included, and the GPU that they hold.
    int workers = 0;
    int most_workers = 0;
    Share held{};
    double stretch = 1;
    std::vector<JobId> members{};
  };

  /// Something that the workload's past has happen at a set time.
  struct Call {
    enum class Kind : std::uint8_t { kWithdraw, kOpen, kClose };

    Time time{};
    Kind kind{};
    /// The job to withdraw, if this slot still holds it, or what keeps the node closed.
    JobId id{};
    const TraceJob* job = nullptr;
    const Closure* closure = nullptr;

    bool operator>(const Call& other) const {
      return std::tie(time, kind, id, closure) >
             std::tie(other.time, other.kind, other.id, other.closure);
    }
  };

  /// Goes to the next moment at which anything happens, if there is one.
  bool advance(Time arrival);
  JobId new_slot();
  void retire(JobId id);
  static Submission submission(const Slot& slot);
  std::optional<JobId> arrive(const TraceJob& job);
  /// Does all that was decided, at once. Returns whether that may allow more.
  bool carry_out(std::span<const Decision> decisions);
  void drop(JobId id, std::string_view why);
  void drop_the_stuck();
  std::string obstacle(JobId id);
  std::string asked_by(const TraceJob& job) const;
  void count_decided();
  void report_progress();

  /// These are in simulation_running.cpp. The scheduler must have the job running already.
  void start(JobId id);
  void submit_members(JobId gang);
  /// A job's pace is in proportion to its workers.
  void count_workers(JobId id, const Placement& seats, int sign);
  void tell_links(JobId id, std::size_t role, std::span<const Seat> seats, int sign);
  void set_pace(JobId id);
  /// Members join one by one, so a job's seats are judged only once nothing more is decided.
  void meter_links();
  /// Stops all the job's workers, and returns the GPU that they held.
  Share halt(JobId id, StopReason reason);
  void finish(JobId id);
  void stop(JobId id, StopReason reason);
  void resize(JobId gang, JobId member, bool grows);
  void announce_resize();

  /// These are in simulation_past.cpp. False if this cluster has no such place for the job.
  bool seat_resident(JobId id, const Fate& fate);
  void plan_closures();
  void call_at(const Call& call);
  void answer_calls();
  void close_node(const Closure& closure, NodeId node);

  const Cluster& cluster_;
  const Workload& workload_;
  const RunOptions& options_;
  std::vector<Share> volumes_;
  /// A demand is shown to the engine when its first job arrives.
  std::vector<std::optional<DemandId>> enrolled_;
  NodePlacer placer_;
  Scheduler scheduler_;
  Time now_{};
  /// Null unless the cluster has links or tiers.
  std::unique_ptr<LinkMeter> links_;
  Meter meter_;
  Story story_;

  IdVector<JobId, Slot> slots_;
  std::vector<JobId> unused_;
  Departures departures_;
  std::vector<JobId> reseated_;
  /// Members that join or leave together are one event.
  struct {
    JobId gang{};
    bool grows = false;
    Placement seats{};
  } resized_;
  std::size_t unreported_ = 0;

  /// Where this cluster has each of `Past::nodes`.
  IdVector<NodeId, std::optional<NodeId>> past_nodes_;
  /// By resource: the demand that takes all of it.
  std::vector<std::optional<DemandId>> plugs_;
  std::priority_queue<Call, std::vector<Call>, std::greater<>> calls_;
  Time next_call_ = Time::max();
};

}  // namespace berth
