#pragma once

#include <optional>

#include <absl/container/btree_map.h>

#include "berth/queueing/fair/backlog.hpp"
#include "berth/queueing/fair/drains.hpp"

namespace berth::fair {

/// Gangs that have room at last, but only scattered, and wait a little longer for room that is
/// close together. A gang that has not had to wait never does.
class Holdouts {
 public:
  /// All three must outlive the holdouts.
  Holdouts(const Books& books, const Drains& drains, Backlog& backlog)
      : books_(books), drains_(drains), backlog_(backlog) {}

  /// Whether the job turns down the room that it has. The first time sets its patience running.
  bool refuses(const Ticket& ticket, Site open);
  bool contains(JobId job) const;
  /// What room is to be reserved for.
  DemandId wanted(const Ticket& ticket) const;
  /// The job is about to leave the backlog.
  void forget(const Ticket& ticket);
  /// When the next one runs out of patience.
  std::optional<Time> expiry() const;

 private:
  const Books& books_;
  const Drains& drains_;
  Backlog& backlog_;
  /// Of the waiting jobs that have had scattered room. Each has its patience once.
  absl::btree_map<JobId, Time> until_;
};

}  // namespace berth::fair
