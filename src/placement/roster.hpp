#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "berth/model/queues.hpp"
#include "berth/placement/tiers/gang.hpp"

namespace berth {

/// The most that so many such workers take, wherever they go.
Quota most_taken(const Ask& ask, int workers);

/// The demands that a placer has been told of, and what is true of each whatever else runs.
class Roster {
 public:
  struct Entry {
    Crews crews{};
    Closeness closeness{};
    /// For a member or a replacement, the job that it keeps close to.
    std::optional<JobId> joins{};
    /// They differ only for requests in GPU memory.
    Share least_gpu{};
    Quota most{};
    bool can_fit = true;
    /// It is placed as one, by the network, whether or not it has asked to be.
    bool keeps_close = false;
    /// See `Gang::is_confined`.
    bool is_confined = false;
  };

  /// Both must outlive the roster. See `PolicyInfo::minds_topology`.
  Roster(Ledger& ledger, const Network& network, bool minds_topology);
  ~Roster();

  /// See `NodePlacer` and `Placer`.
  DemandId enrol(const Demand& demand);
  DemandId enrol_member(const Role& role, DemandId gang_demand, JobId gang_job);
  DemandId enrol_joining(const Demand& demand, JobId gang_job);
  std::optional<DemandId> family(DemandId demand);
  std::optional<DemandId> closer(DemandId demand);

  const Entry& operator[](DemandId demand) const { return records_[demand]; }
  /// The lowest level at which it would fit on the empty cluster.
  int tightest(DemandId demand);
  std::string explain_never(DemandId demand);

 private:
  struct Record : Entry {
    Demand demand{};
    std::optional<DemandId> family{};
    std::optional<DemandId> closer{};
    std::optional<int> tightest{};
  };
  struct EmptyCluster;

  DemandId add(const Demand& demand);
  /// Unless something `keeps_close`, it goes wherever the policy says.
  DemandId join(const Demand& demand, JobId gang_job, bool keeps_close);
  bool has_room_somewhere(DemandId demand) const;
  /// Calls `use(empty cluster, gang)`.
  template <class Use>
  auto when_empty(DemandId demand, Use use);

  Ledger& ledger_;
  const Network& network_;
  /// Gangs keep close without asking to.
  bool gathers_;
  IdVector<DemandId, Record> records_;
  absl::flat_hash_map<Role, DemandId> families_;
  absl::flat_hash_map<std::tuple<Demand, JobId, bool>, DemandId> joiners_;
  /// Of gangs that do not keep close, by the gang's demand.
  absl::flat_hash_map<std::tuple<Role, DemandId>, DemandId> loose_members_;
  /// Made when it is first needed.
  std::unique_ptr<EmptyCluster> empty_;
};

}  // namespace berth
