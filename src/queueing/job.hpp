#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "berth/model/queues.hpp"

namespace berth {

/// All that the engine is told of a job.
struct Submission {
  /// Its minimum. Nothing is held for the job until all of that fits.
  DemandId demand{};
  /// Higher goes first within its queue.
  std::int32_t priority = 0;
  /// One with no queues under it.
  QueueId queue{};
  /// What its owner says it will take at most. It may be false.
  std::optional<Time> time_limit{};
  /// Makes this an elastic member of that job: it runs only while that job does, and comes after
  /// every job's minimum in its queue.
  std::optional<JobId> gang{};
  /// It is meant to run until someone stops it.
  bool service = false;
  bool movable = true;
  bool preemptible = true;
  /// When it was first submitted, if that was before now. Its place in line and its wait count from
  /// then.
  std::optional<Time> since{};
  /// Whether others may be moved for it.
  bool displaces = true;
  /// Whether jobs may be evicted for it. Jobs of one demand fail together, so those that differ in
  /// this should not share one.
  bool preempts = true;
  /// The policy has been told of it before, as when it waited under an earlier scheduler.
  bool announced = false;
};

enum class Ending : std::uint8_t {
  /// It ran its course, so its run time says something of other jobs'.
  kFinished,
  kWithdrawn,
};

enum class Stage : std::uint8_t {
  kAbsent,
  /// An elastic member whose gang is not running, or an adopted job that could never start again.
  kParked,
  /// Its start was rejected, and it is out of line for a while.
  kResting,
  kWaiting,
  /// It has been promised room, and waits for other jobs to leave it.
  kPromised,
  kProposed,
  kRunning,
  /// It has been asked to stop, and holds its room until it has.
  kLeaving,
  /// Another scheduler's. It holds room, is in no queue, and is never disturbed.
  kForeign,
};

/// A waiting job's place in line. The lesser ticket goes first.
struct Ticket {
  bool elastic = false;
  std::int32_t priority = 0;
  std::uint64_t number = 0;
  JobId job{};
  DemandId demand{};
  Time submitted{};

  /// The lesser came first.
  std::pair<Time, std::uint64_t> arrival() const { return {submitted, number}; }
  /// Whether it goes before `other` however long either has waited.
  bool outranks(const Ticket& other) const {
    return std::tie(elastic, other.priority) < std::tie(other.elastic, priority);
  }
  bool operator<(const Ticket& other) const {
    return std::tie(elastic, other.priority, submitted, number) <
           std::tie(other.elastic, priority, other.submitted, other.number);
  }
};

/// What the engine keeps of a job.
struct Job : Submission {
  Ticket ticket{};
  Stage stage = Stage::kAbsent;
  Time submitted{};
  /// When it last started, or refused to stop.
  Time settled{};
  /// When it was last moved.
  std::optional<Time> moved{};
  /// The job that it is making way for, or itself while others make way for it.
  std::optional<JobId> makes_way_for{};
  /// While it is leaving: whether it has room elsewhere.
  bool is_moving = false;
  std::vector<JobId> members{};
  /// It is to take the place of a worker that its gang has lost.
  bool is_replacement = false;
  /// Since it started: the workers that it has lost, less those that it has gained, and their size.
  int missing = 0;
  Quota lost{};
  /// It is stopping by itself, so that evicting it costs nothing.
  bool is_ending = false;
  /// Of its starts, since it last ran.
  int rejections = 0;
  Time rests_until{};
};

}  // namespace berth
