#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/model/demand.hpp"
#include "berth/model/queues.hpp"
#include "berth/sim/past.hpp"

namespace berth {

/// Limits of one simulation, well above any published trace.
inline constexpr std::size_t kMaxNodes = 1'000'000;
inline constexpr std::size_t kMaxJobs = 20'000'000;
inline constexpr int kMaxWorkersPerJob = 100'000;

/// A job as it really went, future included. The engine cannot name this type.
struct TraceJob {
  std::string name{};
  /// Its position in `Workload::demands`.
  std::uint32_t demand = 0;
  /// Higher goes first.
  std::int32_t priority = 0;
  Time submit{};
  /// With all its workers, elastic ones included. Without one the job never ends.
  std::optional<Time> duration{};
  /// What its owner said of it, which may be false. Nothing stops the job there.
  std::optional<Time> time_limit{};
  QueueId queue{};
  bool movable : 1 = true;
  bool preemptible : 1 = true;
  /// It is meant to run until someone stops it.
  bool service : 1 = false;
  /// One more than its place in `Past::fates`. Zero if nothing is known of how it really went.
  /// It shares a word with the flags, since a larger job slowed every run by 2%.
  std::uint32_t fate : 29 = 0;
};

struct Workload {
  /// Each distinct demand once.
  std::vector<Demand> demands{};
  /// By submit time; jobs submitted together keep their file's order.
  std::vector<TraceJob> jobs{};
  /// Those of the queue file, or else one for each name that the jobs use. Never empty.
  Queues queues{Queue{"default"}};
  Past past{};

  /// Null if it has none.
  const Fate* fate_of(const TraceJob& job) const {
    return job.fate == 0 ? nullptr : &past.fates[job.fate - 1];
  }
  void set_fate(TraceJob& job, Fate fate) {
    past.fates.push_back(std::move(fate));
    job.fate = static_cast<std::uint32_t>(past.fates.size());
  }
  bool is_resident(const TraceJob& job) const { return job.fate != 0 && fate_of(job)->is_resident; }
  /// Whether its duration is its true one, if it has any.
  bool runs_its_course(const TraceJob& job) const { return job.fate == 0 || !fate_of(job)->until; }
};

}  // namespace berth
