#include "berth/placement/tenancy.hpp"

namespace berth {

void Tenancy::move_in(JobId job, Placement& placement) {
  Lease& lease = leases_.reach(job);
  lease.placement.swap(placement);
  for (const Seat& seat : lease.placement) {
    std::vector<Tenant>& tenants = tenants_[seat.node];
    tenants.push_back({job, static_cast<std::uint32_t>(lease.positions.size())});
    lease.positions.push_back(static_cast<std::uint32_t>(tenants.size() - 1));
  }
}

void Tenancy::move_out(JobId job) {
  Lease& lease = leases_[job];
  for (std::size_t rank = 0; rank < lease.placement.size(); ++rank) {
    std::vector<Tenant>& tenants = tenants_[lease.placement[rank].node];
    const std::uint32_t position = lease.positions[rank];
    const Tenant last = tenants[position] = tenants.back();
    leases_[last.job].positions[last.rank] = position;
    tenants.pop_back();
  }
  lease.placement.clear();
  lease.positions.clear();
}

}  // namespace berth
