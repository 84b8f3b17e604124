#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "berth/placement/placer.hpp"
#include "berth/placement/tenancy.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// Closeness and links that a job does not require are worth up to so many times the price of a
/// clearing without them.
inline constexpr double kWorthOfCloseness = 1.5;

/// Finds the jobs whose leaving would most cheaply make room for another. Reservations, preemption
/// and moves all ask this, and differ in what they take a job's leaving to cost.
///
/// Each node bids the price of making room for one more worker, and the lowest bid wins, until all
/// the workers have room.
class ClearingSearch {
 public:
  /// Undoes all that is cleared during its life. Trials nest.
  class Trial {
   public:
    explicit Trial(ClearingSearch& search);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    /// Of the jobs that have left during its life.
    double price() const;
    Clearing clearing() const;

   private:
    ClearingSearch& search_;
    Ledger::Transaction never_committed_;
    std::size_t first_leaver_;
    std::size_t first_node_;
  };

  /// The first three must outlive the search. If it `minds_links`, a node bids more for GPUs that
  /// are badly linked.
  ClearingSearch(Ledger& ledger, Tenancy& tenancy, const Network& network, bool minds_links)
      : ledger_(ledger), tenancy_(tenancy), network_(network), minds_links_(minds_links) {}

  /// Anywhere in the cluster. It changes nothing.
  std::optional<Clearing> find(std::span<const Crew> crews, Price price);
  /// Only during a trial: lets jobs leave, and seats the crew within `scope`.
  bool clear_for(Crew crew, DomainId scope, Price price);

  std::int64_t effort() const { return effort_; }

 private:
  /// Asked beyond those that the workers need, so that a search does not grow with the cluster.
  static constexpr std::int64_t kSpareNodes = 96;

  class Rivals;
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

  /// Seats as many of the crew's workers as fit, and leaves the rest in it. Within any scope but
  /// the whole cluster only `nodes` are tried.
  void seat_what_fits(Crew& crew, DomainId scope, std::span<const NodeId> nodes);
  void gather_bids(const Crew& crew, DomainId scope, Price price);
  /// Lists in `nodes_` where they were.
  void let_leavers_go(Price price);
  /// Marks in `occupants_` who would leave.
  std::optional<double> bid(NodeId node, const Crew& crew, Price price);
  /// Those that may leave. False if the rest hold too much GPU.
  bool list_occupants(NodeId node, const Crew& crew, Price price);
  std::optional<double> evict_all_if_needed(NodeId node, const Ask& ask);
  std::optional<double> evict_for_links(NodeId node, const Ask& ask, double plain_price);
  /// These leave the worker GPUs of no more than this `Ledger::shortfall`.
  std::optional<double> evict_cheaply(NodeId node, const Ask& ask, double most_shortfall);
  std::optional<double> evict_in_turn(NodeId node, const Ask& ask, double most_shortfall);
  /// Of the worker's GPUs, if the occupants that pass `leaves` were gone.
  template <class Test>
  double shortfall_without(NodeId node, const Ask& ask, Test leaves);

  /// These are in rules/picky_clearing.cpp.
  bool clear_for_picky(const Crew& crew, DomainId scope, Price price);
  bool clear_among(Crew crew, std::span<const NodeId> nodes, const Rivals& rivals, Price price);
  std::optional<double> bid_by_rules(NodeId node, const Crew& crew, const Rivals& rivals,
                                     Price price);

  Ledger& ledger_;
  Tenancy& tenancy_;
  const Network& network_;
  bool minds_links_;
  std::int64_t effort_ = 0;

  /// Of all the open trials. Each leaver is with its price.
  std::vector<std::pair<JobId, double>> leavers_;
  std::vector<NodeId> site_;

  /// A heap, the lowest first.
  std::vector<Bid> bids_;
  std::vector<NodeId> nodes_;
  std::vector<Occupant> occupants_;
  std::vector<Occupant> first_choice_;
  Room room_;
};

}  // namespace berth
