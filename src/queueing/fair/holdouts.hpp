#pragma once

#include <optional>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "berth/queueing/fair/reservations.hpp"

namespace berth::fair {

/// Gangs that have room at last, but only scattered, and wait a little longer for room that is
/// close together. The scattered room is held for them meanwhile. A gang that has not had to wait
/// never holds out.
class Holdouts {
 public:
  /// All four must outlive the holdouts.
  Holdouts(const Books& books, const RunTimes& run_times, const Drains& drains, Backlog& backlog)
      : books_(books), run_times_(run_times), drains_(drains), backlog_(backlog) {}

  /// Whether the job turns down the room that it has. The first time sets its patience running.
  bool refuses(const Ticket& ticket, Site open);
  bool contains(JobId job) const;
  /// Whether one has begun since `reserve`, which must then be called before any job starts.
  bool has_news() const { return has_news_; }
  /// A job whose room has been taken gives up.
  void reserve(Reservations& nodes);
  /// The job is about to leave the backlog.
  void forget(const Ticket& ticket);
  /// When the next one runs out of patience.
  std::optional<Time> expiry() const;

 private:
  struct Holdout {
    Ticket ticket;
    DemandId closer;
    Time until;
  };

  /// In seconds; zero if it is not worth waiting.
  double patience(JobId job, DemandId closer, Site open) const;

  const Books& books_;
  const RunTimes& run_times_;
  const Drains& drains_;
  Backlog& backlog_;
  /// The waiting jobs that have had their chance to hold out.
  absl::flat_hash_set<JobId> tried_;
  /// Those for which nodes are held.
  std::vector<Holdout> active_;
  bool has_news_ = false;
};

}  // namespace berth::fair
