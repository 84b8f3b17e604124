#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "berth/placement/ledger.hpp"

namespace berth {

/// Who sits where, by job and by node.
class Tenancy {
 public:
  /// One worker.
  struct Tenant {
    JobId job;
    /// In the job's placement.
    std::uint32_t rank;
  };

  explicit Tenancy(std::size_t nodes) : tenants_(nodes) {}

  /// The job must hold nothing. `placement` is left empty.
  void move_in(JobId job, Placement& placement);
  void move_out(JobId job);

  /// A lifted job's seats are free in the ledger, though it is still listed here.
  void set_lifted(JobId job, bool lifted) { leases_[job].lifted = lifted; }
  bool is_lifted(JobId job) const { return leases_[job].lifted; }

  bool holds(JobId job) const { return index_of(job) < leases_.size() && !of(job).empty(); }
  /// Empty if the job holds nothing. It must have held something once.
  const Placement& of(JobId job) const { return leases_[job].placement; }
  std::span<const Tenant> on(NodeId node) const { return tenants_[node]; }

 private:
  struct Lease {
    Placement placement;
    /// Where each worker is in its node's list.
    absl::InlinedVector<std::uint32_t, 2> positions;
    bool lifted = false;
  };

  IdVector<JobId, Lease> leases_;
  IdVector<NodeId, std::vector<Tenant>> tenants_;
};

}  // namespace berth
