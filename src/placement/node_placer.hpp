#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/placement/placer.hpp"
#include "berth/placement/ranking.hpp"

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

  /// Whether it would fit if nothing else ran.
  bool can_fit(DemandId demand) const { return demands_[demand].can_fit; }

  bool admit(DemandId demand) override;
  std::optional<DemandId> family(DemandId demand) override;
  bool has_room(DemandId demand) override;
  bool try_place(JobId job, DemandId demand) override;
  void release(JobId job) override;
  void retract(JobId job) override;
  Blocker blocker(DemandId demand) override;

  /// Records that `job` runs on these nodes and GPUs, whoever put it there and whether or not it
  /// fits. Only `node` and `gpus` of each seat are read; the devices must exist.
  void observe(JobId job, DemandId demand, Placement placement);

  /// When `job` is next placed, keep the reasons.
  void watch(JobId job) { watched_ = job; }
  /// Why each worker of the watched job went where it did, a line each.
  const std::vector<std::string>& rationale() const { return rationale_; }

  /// Empty if the job holds nothing.
  const Placement& placement(JobId job) const { return placements_[job]; }
  const Ledger& ledger() const { return ledger_; }

  std::span<const Crew> crews(DemandId demand) const { return demands_[demand].crews; }

 private:
  struct Enrolled {
    absl::InlinedVector<Crew, 1> crews;
    Role first;
    std::optional<DemandId> family{};
    bool can_fit = true;
  };

  bool fits_when_empty(const Demand& demand);
  bool seat_by_policy(std::span<const Crew> crews, Placement& placement, bool is_watched);

  Ledger ledger_;
  std::unique_ptr<Policy> policy_;
  Ranking ranking_;
  /// The same cluster with nothing on it, made when a job of several roles first needs it.
  std::unique_ptr<Ledger> empty_;
  IdVector<DemandId, Enrolled> demands_;
  absl::flat_hash_map<Role, DemandId> families_;
  IdVector<JobId, Placement> placements_;
  std::optional<JobId> watched_;
  std::vector<std::string> rationale_;
};

}  // namespace berth
