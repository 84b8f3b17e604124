#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/model/queues.hpp"

namespace berth {

/// Why a job cannot start.
struct Blocker {
  enum class Cause : std::uint8_t {
    /// No node takes it, and one more might.
    kRoom,
    /// It can start only beside a job that is not running: its gang, or one that it has affinity
    /// to.
    kOtherJobs,
    /// A queue's cap, or what other queues keep.
    kQuota,
    /// It has room, or the promise of it, and waits its turn.
    kOrder,
  };

  /// It would not fit even if nothing else ran.
  bool never = false;
  /// Empty if nothing but the queue stands in its way.
  std::string reason{};
  Cause cause = Cause::kRoom;

  bool more_nodes_would_help() const { return cause == Cause::kRoom; }
};

/// Some part of the cluster. Queueing only keeps it and hands it back.
using Site = std::span<const NodeId>;

/// What it would cost for a running job to leave, or nothing if it must stay.
using Price = absl::FunctionRef<std::optional<double>(JobId)>;

/// Where a demand would have room once some jobs had left.
struct Clearing {
  std::vector<JobId> leavers{};
  std::vector<NodeId> site{};
};

/// WHERE, as queueing sees it. What a demand asks for and what a job holds stay behind this
/// interface, so that one queueing layer serves any kind of cluster.
///
/// Nothing is placed on a fenced site, except by a call that names it as `open`.
class Placer {
 public:
  virtual ~Placer() = default;

  /// Whether it would fit if nothing else ran, but for rules that other jobs can make come true.
  virtual bool can_fit(DemandId demand) const = 0;
  /// Tells the policy that such a job has arrived.
  virtual void expect(DemandId demand) = 0;
  /// A lesser demand, which has room whenever this one does and stands so for many: one test of it
  /// can rule them all out. A family may have a family in turn. It is never a job's own demand.
  virtual std::optional<DemandId> family(DemandId demand) = 0;

  /// The same demand, but requiring to be as close as it would like and could be on the empty
  /// cluster; nothing if that is no closer than it must be anyway. It is never a job's own demand.
  virtual std::optional<DemandId> closer(DemandId demand) = 0;

  /// The most that such a job takes, wherever it goes.
  virtual Quota size(DemandId demand) const = 0;
  virtual Quota capacity() const = 0;
  /// Whether it would fit if all that is free were in one piece.
  virtual bool is_within_free(DemandId demand, Site open) const = 0;
  /// Whether some room is taken twice: by use above capacity, or by a promise and a job that has
  /// yet to leave. `is_within_free` then counts too little as free.
  virtual bool is_overbooked() const = 0;

  /// Quick, and false only if `fits` is. It tries no seat, so a `Price` may ask it, with no site.
  virtual bool has_room(DemandId demand, Site open) = 0;
  /// Whether `promise` would succeed.
  virtual bool fits(DemandId demand, Site open) = 0;
  /// For people: it reads every distinct node state.
  virtual Blocker blocker(DemandId demand) = 0;

  /// Sets room aside for all the job's workers, beside any that the job holds, or changes nothing.
  /// Until something is freed or `chances` grows, a demand that has failed will fail again.
  virtual bool promise(JobId job, DemandId demand, Site open) = 0;
  /// Grows whenever a job comes to hold room in a way that may make another's rules come true.
  virtual std::int64_t chances() const = 0;
  /// Whether the job can take the room that it was promised, now that those in its way have left. A
  /// job may have been observed there since, its partners may leave, and others may tilt its
  /// spread.
  virtual bool promise_holds(JobId job) = 0;
  /// Whether a job that runs would be farther flung, or worse linked, in the room promised to it.
  virtual bool is_promised_worse(JobId job, DemandId demand) const = 0;
  /// Frees what was promised to the job, if anything.
  virtual void revoke(JobId job) = 0;
  /// The job, which holds nothing, now holds what it was promised.
  virtual void redeem(JobId job) = 0;
  /// Frees what a job that ran was holding.
  virtual void release(JobId job) = 0;
  /// Frees what was held for a job that never ran.
  virtual void retract(JobId job) = 0;

  /// Frees one of several seats that a job holds, and says what `size` counts for it. Later ranks
  /// move down by one.
  virtual Quota release_worker(JobId job, std::size_t rank) = 0;
  /// What `other` holds becomes the last of the job's seats. Says how many it held.
  virtual int absorb(JobId job, JobId other) = 0;

  /// Counts what a job holds as free, or as taken again, even if it has been promised meanwhile.
  virtual void lift(JobId job, bool lifted) = 0;
  virtual void fence(Site site, bool fenced) = 0;

  /// A cheap clearing: the best of a sample on a large cluster, but nothing only if there is none.
  /// For rules the search is greedy, and may miss one.
  virtual std::optional<Clearing> find_clearing(DemandId demand, Site open, Price price) = 0;
  /// Grows with the work of each such search, by about one for each job or node that it looks at.
  virtual std::int64_t effort() const = 0;

  bool try_place(JobId job, DemandId demand, Site open = {}) {
    if (!promise(job, demand, open)) return false;
    redeem(job);
    return true;
  }
};

}  // namespace berth
