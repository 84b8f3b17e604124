#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "berth/placement/placer.hpp"
#include "berth/placement/tenancy.hpp"

namespace berth {

/// Finds the jobs whose leaving would most cheaply make room for another. Reservations, preemption
/// and moves all ask this, and differ in what they take a job's leaving to cost.
///
/// Each node bids the price of making room for one more worker, and the lowest bid wins, until all
/// the workers have room. The ledger and the tenancy are as they were when a search returns.
class ClearingSearch {
 public:
  /// Both must outlive the search.
  ClearingSearch(Ledger& ledger, Tenancy& tenancy) : ledger_(ledger), tenancy_(tenancy) {}

  std::optional<Clearing> find(std::span<const Crew> crews, Price price);

  std::int64_t effort() const { return effort_; }

 private:
  struct Bid {
    double price;
    NodeId node;

    auto operator<=>(const Bid&) const = default;
  };
  /// A job's workers on the node in hand.
  struct Occupant {
    JobId job;
    double price;
    Share gpus{};
    absl::InlinedVector<const Seat*, 1> seats{};
    bool leaves = false;
  };

  bool clear_for(Crew crew, Price price, Clearing& clearing);
  /// Seats as many of the crew's workers as fit, and leaves the rest in it.
  void seat_what_fits(Crew& crew, Clearing& clearing);
  void gather_bids(const Crew& crew, Price price);
  /// Marks in `occupants_` who would leave.
  std::optional<double> bid(NodeId node, const Crew& crew, Price price);
  /// Those that may leave. False if the rest hold too much GPU.
  bool list_occupants(NodeId node, const Crew& crew, Price price);
  std::optional<double> evict_all_if_needed(NodeId node, const Ask& ask);
  std::optional<double> evict_in_turn(NodeId node, const Ask& ask);

  Ledger& ledger_;
  Tenancy& tenancy_;
  std::int64_t effort_ = 0;

  /// A heap, the lowest first.
  std::vector<Bid> bids_;
  std::vector<Occupant> occupants_;
  std::vector<Occupant> first_choice_;
  Room room_;
};

}  // namespace berth
