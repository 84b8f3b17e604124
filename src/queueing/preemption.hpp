#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "berth/queueing/pacing.hpp"
#include "berth/queueing/rehearsal.hpp"

namespace berth {

/// Chooses running jobs to evict, so that a job with a better claim can start.
class Preemptor {
 public:
  Preemptor(Books& books, const Preemption& rules);

  /// Must hear of every job that is charged to a queue (+1) or refunded (-1).
  void count(JobId id, int change);
  /// Must hear whenever a job has arrived or ended.
  void on_news() { evictions_.clear(); }

  /// Whether it has the credit to look for any claim at all.
  bool is_ready();
  /// Quick, and false only if `plan` would give nothing. The ticket's demand may be a family.
  bool may_plan(const Ticket& ticket);
  /// The victims, none of whom could be spared. The job has then been promised its room.
  std::optional<std::vector<JobId>> plan(const Ticket& ticket, Site open);

  /// Why a job that does not fit has had nothing evicted for it.
  std::string_view verdict(const Ticket& ticket) const;

  Retries& retries() { return retries_; }

 private:
  /// One search for victims.
  struct Claim {
    const Job& job;
    Quota size;
    Site open;
    /// The job's queue and those above it whose guarantees cover it, before anything is evicted.
    std::vector<QueueId> entitled{};
    /// Queues of which only the `justified` jobs may go.
    absl::flat_hash_set<QueueId> spent{};
    absl::flat_hash_set<JobId> justified{};
    /// When a job that is too young to evict no longer is.
    std::optional<Time> ripens{};
  };

  bool has_claim_on(const Claim& claim, const Job& victim) const;
  bool may_take_from(const Claim& claim, QueueId other) const;
  double cost_of(const Job& victim) const;
  std::optional<double> price(Claim& claim, JobId id) const;

  std::optional<std::vector<JobId>> search(Claim& claim, JobId job);
  bool evict(Claim& claim, JobId victim, Rehearsal& rehearsal) const;
  bool make_quota(Claim& claim, Rehearsal& rehearsal);
  bool suffices(const Claim& claim) const;
  void spare_the_needless(const Claim& claim, Rehearsal& rehearsal) const;

  Books& books_;
  Preemption rules_;
  Retries retries_;
  /// How many preemptible jobs of each priority each queue runs.
  IdVector<QueueId, absl::btree_map<std::int32_t, int>> running_;
  /// How often each job has been evicted since the last news.
  absl::flat_hash_map<JobId, int> evictions_;
  std::int32_t lowest_queue_priority_ = 0;
  std::int64_t running_members_ = 0;
  std::int64_t own_effort_ = 0;
  std::int64_t tickets_seen_ = 0;
};

}  // namespace berth
