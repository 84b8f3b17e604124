#pragma once

#include <array>
#include <vector>

#include "berth/sim/outcome.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// How long jobs waited and took, by size and by queue.
class JobTimes {
 public:
  explicit JobTimes(std::size_t queues) : by_queue_(queues) {}

  void started(const TraceJob& job, Share volume, Time now);
  void finished(const TraceJob& job, Share volume, Time now);

  /// Fills in the waits and completion times, with the curves too if it has a timeline.
  void summarise(Outcome& outcome);

 private:
  /// Each is counted from the job's submission.
  struct Samples {
    std::vector<Time> waits;
    std::vector<Time> completions;

    void summarise(Group& group);
  };
  struct WeightedMean {
    double sum = 0;
    double weight = 0;

    void add(double value, double its_weight);
    std::optional<double> get() const;
  };

  std::array<Samples, kSizeClasses.size()> by_size_;
  IdVector<QueueId, Samples> by_queue_;
  WeightedMean gpu_weighted_wait_;
  WeightedMean multi_gpu_wait_;
};

}  // namespace berth
