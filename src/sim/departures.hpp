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
  struct Pace {
    /// From 0, stopped, to 1, with all its workers.
    double workers = 0;
    /// Its links make its work take so many times as long.
    double stretch = 1;
    /// Those that it holds meanwhile.
    double gpus = 0;
  };

  /// `work` is its run time at full pace. Without any it never finishes.
  void add(JobId job, std::optional<Time> work);
  void set_pace(JobId id, Time now, const Pace& pace);
  /// The job must be stopped. It does this part first when it runs again, and with no stretch.
  void lengthen(JobId id, Time more);

  /// The earliest finish, and whose it is.
  std::optional<std::pair<Time, JobId>> next();
  /// What stretching has cost, up to each job's last change of pace.
  double gpu_seconds_lost() const { return gpu_seconds_lost_; }

 private:
  struct Progress {
    /// In milliseconds at full pace, as of `since`.
    std::optional<double> left{};
    /// The part of it that is for restarts.
    double restart = 0;
    Pace pace{};
    Time since{};
    std::optional<Time> finish{};
  };
  using Entry = std::pair<Time, JobId>;

  IdVector<JobId, Progress> jobs_;
  /// An entry is void once its job's pace has changed.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap_;
  double gpu_seconds_lost_ = 0;
};

}  // namespace berth
