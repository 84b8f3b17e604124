#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "berth/model/ids.hpp"
#include "berth/model/units.hpp"

namespace berth {

/// How much each job has left to do, and so when it will finish at its present pace.
class Departures {
 public:
  /// `work` is its run time at full pace. Without any it never finishes.
  void add(JobId job, std::optional<Time> work);
  /// From 0, stopped, to 1, with all its workers.
  void set_pace(JobId id, Time now, double pace);
  /// The job must be stopped.
  void lengthen(JobId id, Time more);

  /// The earliest finish, and whose it is.
  std::optional<std::pair<Time, JobId>> next();

 private:
  struct Progress {
    /// In milliseconds at full pace, as of `since`.
    std::optional<double> left{};
    double pace = 0;
    Time since{};
    std::optional<Time> finish{};
  };
  using Entry = std::pair<Time, JobId>;

  IdVector<JobId, Progress> jobs_;
  /// An entry is void once its job's pace has changed.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap_;
};

}  // namespace berth
