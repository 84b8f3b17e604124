#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "berth/placement/policy.hpp"

namespace berth {

/// For each ask, the cohorts that fit it, cheapest first.
///
/// An ask's heap is brought up to date only when that ask is next placed, by costing the cohorts
/// listed since. Entries for withdrawn listings are dropped when they reach the top.
class Ranking {
 public:
  /// Both must outlive the ranking.
  Ranking(const Index& index, Policy& policy) : index_(index), policy_(policy) {}

  /// The node that a scan of all nodes would choose, if any fits.
  std::optional<NodeId> cheapest(const Ask& ask);

  /// Whether so many such workers fit at once.
  bool has_room(const Ask& ask, std::int64_t workers);

  /// Calls `visit(cost, cohort)`, in no order, for all that fit the ask and maybe some that do not.
  template <class Visit>
  void for_each_offer(const Ask& ask, Visit visit) {
    for (const Offer& offer : refresh(*policy_.stand_in(ask))) {
      if (index_.is_listed(offer.node, offer.stamp))
        visit(offer.cost, index_.cohort_of(offer.node));
    }
  }

  /// The policy's costs have changed.
  void forget() { ++era_; }

 private:
  struct Offer {
    double cost;
    NodeId node;
    Stamp stamp;

    bool operator>(const Offer& other) const {
      return cost != other.cost ? cost > other.cost : node > other.node;
    }
  };
  struct Heap {
    std::vector<Offer> offers;
    Stamp seen = 0;
    std::uint64_t era = 0;
  };

  static void add(std::vector<Offer>& offers, const Offer& offer);
  std::vector<Offer>& refresh(const Ask& ask);
  void release_memory();

  const Index& index_;
  Policy& policy_;
  IdVector<AskId, Heap> heaps_;
  std::uint64_t era_ = 0;
  /// Offers that suit a stand-in but not the ask in hand, while they are off the heap.
  std::vector<Offer> too_small_;
  /// The asks whose heaps hold memory, and how many offers they have room for in all.
  std::vector<AskId> holders_;
  std::size_t reserved_ = 0;
};

}  // namespace berth
