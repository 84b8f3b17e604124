#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "berth/queueing/fair/holdouts.hpp"
#include "berth/queueing/fair/quota_holds.hpp"
#include "berth/queueing/fair/reservations.hpp"
#include "berth/queueing/pacing.hpp"

namespace berth::fair {

/// Decides, from time to time, which waiting jobs have nodes and quota held for them.
class Reviews {
 public:
  /// All four must outlive the reviews. `moves` says whether jobs may be moved to make room.
  Reviews(const Books& books, const RunTimes& run_times, Standings& standings, Backlog& backlog,
          bool moves);

  /// Makes all holds anew, unless that has been done too often of late and it is not urgent.
  void review();
  bool is_urgent() const;
  /// When a hold runs out of patience.
  std::optional<Time> expiry() const { return sooner(nodes_.expiry(), quota_.expiry()); }

  void on_start(JobId job);
  void on_stop(JobId job);
  /// The job is about to leave the backlog.
  void forget(const Ticket& ticket);

  /// The oldest job, if it has waited so long that only privilege should pass it. It stays so until
  /// it starts, while there is hope for it.
  const std::optional<Ticket>& senior() const { return senior_; }
  /// Whether its queue already had its fair share.
  bool senior_is_extra() const { return senior_is_extra_; }
  Reservations& nodes() { return nodes_; }
  const Reservations& nodes() const { return nodes_; }
  Holdouts& holdouts() { return holdouts_; }
  const Holdouts& holdouts() const { return holdouts_; }
  QuotaHolds& quota() { return quota_; }

 private:
  /// In seconds.
  double overdue_after(JobId job) const;
  bool is_overdue(const Ticket& ticket);
  bool is_under_caps(const Ticket& ticket) const;
  void hold_quota_under_caps();
  bool is_eligible(const Ticket& ticket) const;
  void choose_senior();
  void reserve_for_senior();
  std::optional<Claim> privilege_of(const Ticket& ticket);
  /// In this pass, of those that may reserve; nothing once the next is a small one.
  std::optional<Ticket> next_large_job();
  void reserve_for_privileged();
  void reserve_in_turn();

  const Books& books_;
  const RunTimes& run_times_;
  Standings& standings_;
  Backlog& backlog_;
  bool moves_;
  Drains drains_;
  Holdouts holdouts_;
  Reservations nodes_;
  QuotaHolds quota_;
  Credit credit_;
  std::optional<Ticket> senior_;
  Time overdue_since_{};
  bool senior_is_extra_ = false;
  /// Running jobs that seniority started above their queues' fair shares, with their parts of the
  /// cluster.
  absl::flat_hash_map<JobId, double> extras_;
  /// Their sums.
  IdVector<QueueId, double> extra_shares_;
  /// Demands for which no room could be cleared, and until when they are passed over for that.
  absl::flat_hash_map<DemandId, Time> hopeless_;
};

}  // namespace berth::fair
