#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "berth/queueing/fair/backlog.hpp"

namespace berth::fair {

/// Fences the nodes that will drain first for jobs that do not fit, and says who may use them
/// meanwhile: jobs that rank higher, and jobs that should end before the nodes drain.
class Reservations {
 public:
  /// How strong a waiting job's claim is.
  enum class Claim : std::uint8_t {
    /// Once its wait has cost about as much as idling the nodes would.
    kOrdinary,
    /// At once, and with little backfill.
    kPrivileged,
    /// The oldest job. Only a better right passes it, and backfill dwindles as it waits.
    kSenior,
  };

  /// All three must outlive the reservations.
  Reservations(const Books& books, const RunTimes& run_times, Backlog& backlog)
      : books_(books), run_times_(run_times), backlog_(backlog) {}

  /// For the first job of a line; on a large cluster, for some of those behind it too.
  void reserve(const Ticket& ticket, Claim claim);
  void clear();
  /// The job no longer waits.
  void forget(const Ticket& ticket);
  /// The job has just started, so nobody has waited for it yet.
  void on_start(JobId job) { patience_.reach(job) = {}; }

  std::size_t count() const { return held_.size(); }
  bool is_held_for(const Ticket& ticket) const;
  Site all_sites() const { return all_sites_; }
  /// Valid until the next call. The ticket's demand may be a family.
  Access access_for(const Ticket& ticket);
  /// When the first of them runs out of patience with a job that is in its way.
  std::optional<Time> expiry() const;

 private:
  struct Reservation {
    Ticket ticket;
    Claim claim;
    /// Of the ticket's line.
    std::size_t jobs = 0;
    std::vector<NodeId> site{};
    /// In seconds from `made`: the longest outlook that may backfill, and the longest time limit.
    double allowance = 0;
    double sure = 0;
    Time made{};
    std::optional<Time> expiry{};
  };
  /// How long a running job is waited for. It is then left alone for half as long again.
  struct Patience {
    Time until = Time::min();
    Time rest_until = Time::min();
  };

  bool admits(const Reservation& reservation, const Ticket& ticket);
  std::optional<double> price(JobId running) const;
  bool extend(Reservation& reservation);
  void list_sites();

  const Books& books_;
  const RunTimes& run_times_;
  Backlog& backlog_;
  std::vector<Reservation> held_;
  IdVector<JobId, Patience> patience_;
  std::vector<NodeId> all_sites_;
  std::vector<NodeId> open_;
};

}  // namespace berth::fair
