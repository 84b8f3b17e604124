#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include "berth/queueing/order.hpp"

namespace berth::fair {

/// No GPU, a share of one, and then 1, 2 to 3, 4 to 7 and so on; the last has no upper end.
inline constexpr int kSizes = 8;
int size_of(Share gpus);

/// Jobs of one queue that are alike in size and in time limit.
enum class ClassId : std::uint32_t {};

/// Learns how long jobs run, from those that have ended and from the ages of those that have not.
/// All times that it gives are in seconds.
class RunTimes {
 public:
  /// `books` must outlive it.
  explicit RunTimes(const Books& books);

  /// Puts a job in its class, which `class_of` gives from then on.
  void classify(JobId id);
  ClassId class_of(JobId job) const { return jobs_[job].id; }

  void started(JobId id);
  void stopped(JobId id, bool finished);
  void recall(const PastJob& job);
  /// Takes note of the jobs that have run past their limits by now.
  void catch_up();

  /// Its queues are in the order of their ids.
  OrderLessons save() const;
  /// What is not of any one queue; and then each queue's.
  void restore(const OrderLessons& lessons);
  void restore(QueueId queue, const OrderLessons::OfQueue& lessons);

  /// The mean run time of the job's class.
  double expected(JobId id) const;
  /// A guess at how much longer a job will run, whether or not it has started.
  double outlook(JobId id) const;
  /// What is left of its time limit, if it is within it and its queue keeps to its limits.
  std::optional<double> limit_left(JobId id) const;
  bool may_not_end(JobId id) const;
  /// The mean run time of all jobs, weighted by GPUs: the scale of every wait in this cluster.
  double typical() const;
  /// What counts as a long wait for this job. It is longer while the jobs that start in its queue
  /// have all waited long, and for a job that needs much of the cluster, which costs much to drain.
  double long_wait(JobId job) const;

 private:
  /// Time run over jobs ended, which is the mean however many still run.
  class Tally {
   public:
    /// So many more jobs, or fewer, run from now.
    void run(Time now, double jobs);
    /// Older jobs fade, so that about `memory` count.
    void end(Time now, Time ran, double weight, double memory);
    void add(double seconds) { seconds_ += seconds; }

    OrderLessons::Runs save(Time now) const { return {seconds(now), ended_}; }
    /// Jobs that are running go on adding to it.
    void restore(Time now, OrderLessons::Runs runs) {
      seconds_ = runs.seconds;
      ended_ = runs.ended;
      since_ = now;
    }

    double seconds(Time now) const;
    double mean(Time now, double prior, double prior_jobs) const {
      return (seconds(now) + prior_jobs * prior) / (ended_ + prior_jobs);
    }

   private:
    double seconds_ = 0;
    double ended_ = 0;
    double running_ = 0;
    Time since_{};
  };
  struct Class {
    int size;
    Tally tally{};
  };
  /// Of one queue's jobs that gave a time limit.
  struct Conduct {
    Tally in_all;
    Tally past_limits;
  };
  struct Record {
    ClassId id{};
    std::optional<Time> started{};
  };

  ClassId class_for(QueueId queue, Share gpus, std::optional<Time> limit, bool service);
  ClassId class_for(QueueId queue, int size, int octave);
  bool is_trusted(QueueId queue) const;
  double age(JobId job) const;
  void count_end(ClassId id, double weight, Time ran);

  const Books& books_;
  IdVector<ClassId, Class> classes_;
  absl::flat_hash_map<std::tuple<QueueId, int, int>, ClassId> class_ids_;
  std::array<Tally, kSizes> by_size_{};
  Tally by_gpu_;
  Time longest_{};
  IdVector<QueueId, double> recent_waits_;
  IdVector<QueueId, Conduct> conduct_;
  IdVector<JobId, Record> jobs_;
  /// Running jobs that are still within their limits, by when they no longer will be.
  absl::btree_set<std::pair<Time, JobId>> deadlines_;
};

}  // namespace berth::fair
