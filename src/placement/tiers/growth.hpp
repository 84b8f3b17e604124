#pragma once

#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/placement/tiers/domain_seating.hpp"

namespace berth {

/// Seats elastic gangs and their members. A gang is laid out as if it started with all the workers
/// that have room now. It takes the seats of its minimum, and its members follow the plan for as
/// long as its seats stay free. After that they go beside the others.
class Growth {
 public:
  /// Both must outlive it.
  Growth(Ledger& ledger, DomainSeating& seating) : ledger_(ledger), seating_(seating) {}

  /// Each is as `DomainSeating::seat`, and `job` is the gang's. Unlike workers may fail to fit in
  /// the numbers that each kind would alone, though their minimum does.
  bool seat_minimum(JobId job, const Gang& gang, Taste taste, Placement& placement);
  bool seat_member(JobId job, Gang member, Taste taste, Placement& placement);
  void forget(JobId job) { plans_.erase(job); }

 private:
  /// Of one crew, the next to be taken last.
  struct Spare {
    const Ask* ask = nullptr;
    Grouping groups{};
    Placement seats{};
  };
  struct Plan {
    std::vector<Spare> spares;
    /// The latest members' seats.
    Placement newest;
  };

  Crews largest_that_fits(const Gang& gang);
  bool follow(Plan& plan, const Gang& member, Placement& placement);
  bool is_free(const Seat& seat, DomainId scope) const;

  Ledger& ledger_;
  DomainSeating& seating_;
  absl::flat_hash_map<JobId, Plan> plans_;
};

}  // namespace berth
