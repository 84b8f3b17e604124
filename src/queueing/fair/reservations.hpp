#pragma once

#include <optional>
#include <vector>

#include "berth/queueing/fair/backlog.hpp"
#include "berth/queueing/fair/drains.hpp"

namespace berth::fair {

/// Fences the nodes that will drain first for jobs that do not fit, and says who may use them
/// meanwhile: jobs that rank higher, and jobs that should end before the nodes drain.
class Reservations {
 public:
  /// All three must outlive the reservations.
  Reservations(const Books& books, Drains& drains, Backlog& backlog)
      : books_(books), drains_(drains), backlog_(backlog) {}

  /// For the first job of a line; on a large cluster, for some of those behind it too. Returns
  /// whether the job fits or has been given a reservation.
  bool reserve(const Ticket& ticket, Claim claim);
  /// Holds the room that a job has now, and room that drains for `closer`, from all that would not
  /// be gone by `until`. Returns whether the job has such room.
  bool keep(const Ticket& ticket, DemandId closer, Time until, Time expiry);
  void clear();
  /// The job is about to leave the backlog.
  void forget(const Ticket& ticket);

  std::size_t count() const { return held_.size(); }
  bool is_held_for(JobId job) const;
  /// Of the jobs that have a reservation, or fit now that theirs has ended, the first to pass
  /// `test`.
  std::optional<Ticket> first_holder(Lines::Test test) const;
  Site all_sites() const { return all_sites_; }
  /// Valid until the next call. The ticket's demand may be a family.
  Access access_for(const Ticket& ticket);
  std::optional<Time> expiry() const;

 private:
  struct Reservation {
    Ticket ticket;
    Claim claim;
    /// Of the ticket's line.
    std::size_t jobs = 0;
    std::vector<NodeId> site{};
    Drain drain{};
  };

  bool admits(const Reservation& reservation, const Ticket& ticket);
  bool extend(Reservation& reservation);
  void add_to(Reservation& reservation, Site site);
  void list_sites();

  const Books& books_;
  Drains& drains_;
  Backlog& backlog_;
  std::vector<Reservation> held_;
  std::vector<Ticket> drained_;
  std::vector<NodeId> all_sites_;
  std::vector<NodeId> open_;
};

}  // namespace berth::fair
