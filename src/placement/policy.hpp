#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/placement/ledger.hpp"
#include "berth/placement/lessons.hpp"

namespace berth {

/// The number of the first GPU that has exactly `hole` free. There must be one.
std::size_t gpu_with(std::span<const Share> free, Share hole);
/// The number of the first GPU with the least free that still takes the share of `ask`.
std::size_t tightest_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask);

GpuList first_whole_gpus(std::span<const Share> free, int count);

/// Decides where a worker goes, among the places where it fits. A policy never refuses a worker,
/// and never changes the ledger.
class Policy {
 public:
  virtual ~Policy() = default;

  /// The worker goes to the cohort of least cost, and ties go to the earliest node. Costs are
  /// cached: until `revise` returns true, the same state and ask must have the same cost.
  virtual double cost(const Cohort& cohort, const Ask& ask) = 0;

  /// An ask for no more than `ask`, and of the same cost everywhere. Asks with one stand-in share
  /// a cache, which keeps decisions quick when hardly any two jobs ask for just the same.
  virtual const Ask* stand_in(const Ask& ask) { return &ask; }

  /// For a policy that finds its node by some other means than least cost. It is asked only when
  /// some node fits, and must return one that does.
  virtual std::optional<NodeId> pick_node(const Ask& /*ask*/) { return std::nullopt; }

  /// Which of the chosen node's GPUs takes a share; `free` is by device number. By default the
  /// tightest that fits.
  virtual std::size_t pick_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) {
    return tightest_gpu(cohort, free, ask);
  }

  /// Which `count` of the chosen node's wholly free GPUs go together, and in what order. By
  /// default the lowest-numbered.
  virtual GpuList pick_whole_gpus(const Cohort& /*cohort*/, std::span<const Share> free,
                                  int count) {
    return first_whole_gpus(free, count);
  }

  /// From 0 to 1: how poor a ring so many of the node's wholly free GPUs would make, for workers
  /// that take them together.
  virtual double ring_lack(const NodeState& /*node*/, int /*gpus*/) { return 0; }

  /// What `cost` means for this cohort, in a few words.
  virtual std::string describe_cost(const Cohort& cohort, const Ask& ask);

  /// A job with so many such workers has arrived, whether or not it will find room.
  virtual void on_arrival(const Ask& /*ask*/, int /*workers*/) {}
  /// A worker has been given a seat.
  virtual void on_start(const Seat& /*seat*/) {}
  /// A worker has left.
  virtual void on_departure(const Seat& /*seat*/) {}
  /// A new constraint has split some pools, and kinds have been numbered anew.
  virtual void on_new_pools() {}
  /// Called before each job is placed. Returns whether costs have changed.
  virtual bool revise() { return false; }

  virtual PolicyLessons save() const { return {}; }
  /// In place of all that it has learnt. There is an ask for each of the lessons' workers.
  virtual void restore(const PolicyLessons& /*lessons*/, std::span<const Ask* const> /*asks*/) {}
};

/// Workers seen in an earlier workload.
struct Precedent {
  const Ask* ask = nullptr;
  std::int64_t workers = 0;
};

struct PolicyContext {
  /// Outlives the policy.
  const Ledger& ledger;
  /// Each ask once. It lasts only for the call that makes the policy.
  std::span<const Precedent> history;
  std::uint64_t seed = 0;
};

struct PolicyInfo {
  std::string_view name{};
  std::string_view summary{};
  std::unique_ptr<Policy> (*make)(const PolicyContext&) = nullptr;
  /// The policy is defined on a workload that it knows beforehand.
  bool needs_history = false;
  /// The name of the queue order that it comes with.
  std::string_view order = "skip";
  /// Gangs keep close together without asking to, loose jobs fill used domains first, and clearings
  /// favour good links. Under any other policy only what a job asks for is honoured.
  bool minds_topology = false;
};

/// The built-in policies, the default first.
std::span<const PolicyInfo> policies();
/// Null if there is none of that name.
const PolicyInfo* find_policy(std::string_view name);

/// Remembers one value for each cohort, so that a policy studies a state once and not once an ask.
template <class T>
class CohortMemo {
 public:
  /// `study(value)` fills in the value if it is missing, and may reuse the old one's storage.
  template <class Study>
  const T& get(const Cohort& cohort, Study study) {
    Entry& entry = entries_.reach(cohort.id);
    if (entry.born != cohort.born) {
      entry.born = cohort.born;
      study(entry.value);
    }
    return entry.value;
  }

  void forget() {
    for (Entry& entry : entries_) entry.born = 0;
  }

 private:
  struct Entry {
    Stamp born = 0;
    T value{};
  };
  IdVector<CohortId, Entry> entries_;
};

}  // namespace berth
