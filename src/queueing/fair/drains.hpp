#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "berth/queueing/fair/run_times.hpp"

namespace berth::fair {

/// A waiting job's claim to a reservation.
struct Claim {
  enum class Kind : std::uint8_t {
    /// Whatever should end before the room drains may backfill, even if it never then does.
    kOrdinary,
    /// That of the oldest job. Backfill dwindles, and only privilege passes it.
    kSenior,
    /// By a priority, a guarantee, or an overdue fair share. Backfill is as sparing from the first
    /// as it ever gets.
    kPrivileged,
  };

  Kind kind = Kind::kOrdinary;
  /// Jobs that started later are backfill. In the end they no longer make time for more of it.
  Time since{};
  /// The part of the cluster by which its queue is to grow, which waiting for that queue's own jobs
  /// would never bring about.
  double owed = 0;
};

/// The time until some running jobs have ended, as a chance for others to run.
struct Drain {
  Time since{};
  /// In seconds from then: the longest outlook that may backfill, and the longest time limit.
  double allowance = 0;
  double sure = 0;
  /// When patience with the first of those jobs runs out.
  std::optional<Time> expiry{};
};

/// Which running jobs are worth waiting for, and for how long.
class Drains {
 public:
  /// Both must outlive it.
  Drains(const Books& books, const RunTimes& run_times) : books_(books), run_times_(run_times) {}

  /// The job has just started, so nobody has waited for it yet.
  void on_start(JobId job) { patience_.reach(job) = {}; }

  void begin_review() { ++review_; }

  /// Higher the later a running job should end. Nothing if it may not end, or has not when awaited.
  std::optional<double> price(JobId running) const;
  /// Begins to wait for `leavers` on behalf of `job`.
  Drain await(std::span<const JobId> leavers, JobId job, Claim claim);
  /// Whether a waiting job may backfill.
  bool has_time_for(const Drain& drain, JobId job) const;

 private:
  /// How long a running job is waited for. It is then left alone for half as long again.
  struct Patience {
    Time until = Time::min();
    Time rest_until = Time::min();
    /// The review after the last in which a strong claim awaited it.
    std::uint64_t awaited_until = 0;
  };

  const Books& books_;
  const RunTimes& run_times_;
  IdVector<JobId, Patience> patience_;
  std::uint64_t review_ = 1;
};

}  // namespace berth::fair
