#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "berth/placement/clearing.hpp"
#include "berth/placement/ranking.hpp"
#include "berth/placement/roster.hpp"
#include "berth/placement/tiers/growth.hpp"

namespace berth {

/// So many jobs of one demand, seen in an earlier workload.
struct PastDemand {
  const Demand* demand = nullptr;
  std::int64_t jobs = 0;
};

/// Places jobs on a cluster of nodes, as one policy directs.
class NodePlacer final : public Placer {
 public:
  struct Options {
    const PolicyInfo* policy = policies().data();
    std::span<const PastDemand> history{};
    std::uint64_t seed = 0;
  };

  /// `cluster` must outlive the placer.
  NodePlacer(const Cluster& cluster, const Options& options);

  /// Numbers a demand for the other calls. Jobs that ask for the same should share one number.
  DemandId enrol(const Demand& demand);
  /// The demand of one elastic group of `role`, which keeps close to wherever `gang_job` runs, and
  /// within what its demand requires. The same arguments give the same number.
  DemandId enrol_member(const Role& role, DemandId gang_demand, JobId gang_job);
  /// Any demand, for workers that keep close to wherever `gang_job` runs when they are placed,
  /// whatever it asked for. The same arguments give the same number.
  DemandId enrol_joining(const Demand& demand, JobId gang_job);
  /// Demands for 1, 2 and so on up to `count` of the largest nodes, or as many as there are.
  std::vector<DemandId> enrol_whole_nodes(int count);

  bool can_fit(DemandId demand) const override { return demands_[demand].can_fit; }
  void expect(DemandId demand) override;
  std::optional<DemandId> family(DemandId demand) override { return demands_.family(demand); }
  std::optional<DemandId> closer(DemandId demand) override { return demands_.closer(demand); }
  Quota size(DemandId demand) const override { return demands_[demand].most; }
  Quota capacity() const override { return capacity_; }
  bool is_within_free(DemandId demand, Site open) const override;
  bool is_overbooked() const override { return ledger_.overbooked_gpu() > Share{}; }
  bool has_room(DemandId demand, Site open) override;
  bool fits(DemandId demand, Site open) override;
  Blocker blocker(DemandId demand) override;
  bool promise(JobId job, DemandId demand, Site open) override;
  std::int64_t chances() const override { return chances_; }
  bool promise_holds(JobId job) override;
  bool is_promised_worse(JobId job, DemandId demand) const override;
  void revoke(JobId job) override;
  void redeem(JobId job) override;
  void release(JobId job) override;
  void retract(JobId job) override;
  Quota release_worker(JobId job, std::size_t rank) override;
  int absorb(JobId job, JobId other) override;
  void lift(JobId job, bool lifted) override;
  void fence(Site site, bool fenced) override;
  std::optional<Clearing> find_clearing(DemandId demand, Site open, Price price) override;
  std::int64_t effort() const override { return search_.effort(); }

  /// Records that `job` runs on these nodes and GPUs, whoever put it there and whether or not it
  /// fits. Only `node`, `gpus` and `outfit` of each seat are read; the devices must exist.
  void observe(JobId job, DemandId demand, Placement placement);

  /// One of the job's seated workers has these rules from now on, as when its labels have changed
  /// or it is terminating.
  void restate(JobId job, std::size_t rank, const Shared<Rules>& rules);

  PolicyLessons save() const { return policy_->save(); }
  /// In place of all that the policy has learnt, so jobs that were submitted again before this are
  /// not counted twice. Workers that this cluster could not serve are forgotten.
  void restore(const PolicyLessons& lessons);

  /// When `job` is next placed, keep the reasons.
  void watch(JobId job) { watched_ = job; }
  /// Why each worker of the watched job went where it did, a line each.
  const std::vector<std::string>& rationale() const { return rationale_; }

  /// Empty if the job holds nothing.
  const Placement& placement(JobId job) const {
    return tenancy_.holds(job) ? tenancy_.of(job) : nowhere_;
  }
  /// The room that is set aside for the job. Empty if there is none.
  const Placement& promised(JobId job) const {
    return index_of(job) < promises_.size() ? promises_[job] : nowhere_;
  }
  const Ledger& ledger() const { return ledger_; }
  const Network& network() const { return network_; }

  std::span<const Crew> crews(DemandId demand) const { return demands_[demand].crews; }
  Gang gang(DemandId demand) const;

 private:
  /// Must follow whatever may have enrolled a new constraint. Returns `demand`.
  DemandId heed_new_pools(DemandId demand);
  /// Whether each worker has room, however far from the others.
  bool has_room_anywhere(DemandId demand, Site open);
  /// Those of the open nodes that would take one of the workers.
  Site usable(Site open, DemandId demand);
  bool is_closer_with(Site open, DemandId demand);
  bool promise_plain(JobId job, DemandId demand, Site open);
  /// Beside the jobs that hold room, whatever else is promised.
  bool has_room_for_promise(JobId job) const;
  bool seat(JobId job, DemandId demand);
  bool seat_close(JobId job, DemandId demand, Placement& placement);
  std::optional<NodeId> choose_node(const Ask& ask, bool is_watched);
  bool seat_by_policy(std::span<const Crew> crews, Placement& placement, bool is_watched);

  /// These are in rules/picky_placing.cpp. A lone worker goes wherever the policy says.
  bool is_lone(DemandId demand) const;
  bool has_node_for(DemandId demand, Site open);
  bool picky_gang_fits(DemandId demand, Site open);
  bool promise_picky(JobId job, DemandId demand, Site open);
  bool rules_admit_promise(JobId job);
  void set_promised(JobId job, bool promised);
  void count_chances(std::span<const Seat> seats);

  const bool minds_topology_;
  const Network network_;
  Ledger ledger_;
  std::unique_ptr<Policy> policy_;
  Ranking ranking_;
  Tenancy tenancy_;
  ClearingSearch search_;
  DomainSeating domains_;
  Growth growth_;
  Quota capacity_;
  /// As the policy last heard.
  std::size_t pool_count_;
  Roster demands_;
  IdVector<JobId, Placement> promises_;
  const Placement nowhere_;
  std::vector<NodeId> usable_;
  std::int64_t chances_ = 0;
  std::optional<JobId> watched_;
  std::vector<std::string> rationale_;
};

}  // namespace berth
