#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "berth/kube/serve/formation.hpp"
#include "berth/kube/serve/lessons.hpp"
#include "berth/kube/serve/orders.hpp"
#include "berth/placement/node_placer.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth::kube {

/// The placer and the scheduler, kept in step with the tracker's units. It does no input or output.
///
/// Every decision is written to the tracker at once, as a pod that is assumed, nominated or doomed.
/// So an engine holds nothing that the next cannot work out again, but for its lessons, and one
/// whose nodes or queues are out of date is simply replaced.
class Engine {
 public:
  /// All three must outlive it. Its first update must follow at once, and be of every unit.
  Engine(Mirror& mirror, Tracker& tracker, const Settings& settings,
         std::optional<Lessons> lessons);

  /// Takes in all the units and claims that have changed, before they are swept. Unless it is
  /// stale, it then decides.
  Orders update(std::vector<Unit*> units, std::span<const std::string> claims);
  /// When to update it even if nothing has changed.
  std::optional<Time> alarm() const { return scheduler_.alarm(); }
  /// It still follows what runs, and learns, but must be replaced before anything more is decided.
  bool is_stale() const;
  Lessons save() const { return {placer_.save(), scheduler_.save()}; }
  const Terrain& terrain() const { return terrain_; }

  /// The rest are for an engine that is up to date. This one also drops nominations that have
  /// lapsed.
  std::vector<Standing> standings(const Unit& unit);
  /// Whether some of the gang runs, and the pods that would make it whole wait for room.
  bool is_mending(const Unit& unit) const;
  /// Lets in a unit with a group object and no pods that run, or says why not.
  std::optional<Blocker> admit(const Unit& unit);
  bool is_admitted(const Unit& unit) const;

 private:
  /// One of the engine's jobs.
  struct Slot {
    enum class Kind : std::uint8_t {
      /// A pod alone, or a gang's minimum.
      kWhole,
      /// Pods beyond the minimum.
      kMember,
      /// The pods that a running gang lacks.
      kMend,
      kForeign,
      /// Room held for a nominated pod. It is laid anew at each update.
      kNominee,
    };
    enum class State : std::uint8_t { kWaiting, kRunning, kLeaving };
    struct Worker {
      Tracked* tracked = nullptr;
      /// As it sits. Null while it waits.
      Shape shape = nullptr;
    };

    Unit* unit = nullptr;
    Kind kind{};
    State state{};
    /// In the order of its seats.
    absl::InlinedVector<Worker, 1> workers{};
    Submission submission{};
    bool opens_gang = false;
    /// Its pods may use only the domain that others of their gang are in.
    bool is_confined = false;
    /// The scheduler may have been told that it is stopping anyway.
    bool is_ending = false;
    /// Its demand is all that its pods would ask if they were made again.
    bool is_mobile = false;
    /// How many claims its demand asks devices for.
    std::size_t unfilled = 0;

    Pods pods() const;
  };

  /// What the engine has of one unit.
  struct Case {
    absl::InlinedVector<JobId, 1> jobs{};
    /// The waiting pods that are in no job.
    std::vector<Standing> held{};
    std::optional<JobId> admission{};
    /// The pods of its `kNominee`.
    Pods nominees{};
    /// They hold until the storage is at another revision.
    Rations rations{};
    std::uint64_t rations_revision = 0;
  };

  /// A job that should be waiting.
  struct Wish {
    Slot slot{};
    /// It would finish a start, or its room has been cleared for it.
    bool is_urgent = false;
  };

  // engine.cpp
  JobId open(Slot slot);
  void close(JobId id, Ending ending = Ending::kWithdrawn);
  DemandId enrol(const Demand& demand, const Submission& job = {});
  std::vector<JobId> jobs_of(const Unit& unit) const;
  std::optional<JobId> anchor_of(const Unit& unit) const;
  Time gang_timeout_of(const Unit& unit) const;
  void submit(Wish wish);
  void decide(Orders& orders);
  void start(JobId id, Orders& orders);
  void hand_over(JobId id);

  void doom(JobId id, Eviction& order);
  void nominate(JobId claimant);
  void evict(JobId claimant, std::span<const JobId> victims, Orders& orders);

  // seats.cpp
  std::optional<NodeId> seat_of(const Tracked& tracked) const;
  void release(Unit& unit);
  void release_workers(JobId id);
  void observe(Unit& unit);
  void observe_gang(Unit& unit, const Muster& muster, Pods& unseated);
  void release_claim(const std::string& key);
  void observe_claim(const std::string& key);
  void hold_nominees(Unit& unit);
  void drop_nominees(const Unit& unit);
  JobId seat(Unit& unit, Slot::Kind kind, std::span<Tracked* const> pods,
             const Muster* muster = nullptr, std::optional<JobId> gang = {});
  std::optional<QueueId> debtor_of(const Tracked& tracked);
  Grants grants_for(const Tracked& tracked, NodeId node, Slot::Kind kind);
  bool has_just(const Seat& seat, Grants grants) const;
  void invent_gpus(const Slot& slot, Placement& placement);

  // protection.cpp
  void mind_budgets(const Unit& unit);
  void mind_preemption(JobId id, bool is_unhindered);
  Pods still_doomed();
  bool budgets_allow(std::span<Tracked* const> pods, std::span<Tracked* const> doomed = {}) const;

  // moves.cpp
  using Plans = std::map<JobId, std::vector<JobId>>;
  bool could_move(std::span<Tracked* const> pods, const Muster& muster);
  void move(const Plans& plans, Orders& orders);
  void stand_in_for(JobId mover);
  void follow_moves(std::span<Unit* const> units);
  bool follow(Move& move);
  void take_over(Tracked& tracked);
  bool awaits_move(const Tracked& tracked) const;
  void unpin(const Unit& unit);

  // wishes.cpp
  class Wisher;
  std::vector<Wish> revise(Unit& unit, Orders& orders);
  bool withdraw_unwished(const Unit& unit, std::vector<Wish>& wishes);
  bool has_room_held(const Unit& unit, const Pods& pods) const;
  const Rations& rations_of(const Unit& unit) const;
  bool undoes_start(Unit& unit, const Muster& muster, Orders& orders);

  // standings.cpp
  Verdict verdict_on(JobId id);
  std::optional<std::string> claim_in_use(const Slot& slot) const;
  std::string refusals_of(const Slot& slot);
  void mind_admission(const Unit& unit, const Muster& muster);
  void hold_admission(const Unit& unit);
  Quota minimum_of(const PodGroup& group) const;

  Mirror& mirror_;
  Tracker& tracker_;
  const Settings& settings_;
  const Mirror::Revisions built_on_;
  const Terrain terrain_;
  /// The terrain's, and whatever has been heard since.
  Vocabulary words_;
  Translator translator_;
  NodePlacer placer_;
  Scheduler scheduler_;
  /// Until the first update.
  std::optional<OrderLessons> order_lessons_;
  bool is_outgrown_ = false;
  /// When it has remembered so much, much of that is of pods long gone.
  std::optional<std::size_t> most_remembered_;

  IdVector<JobId, Slot> slots_;
  std::vector<JobId> unused_;
  /// By serial.
  absl::node_hash_map<std::uint64_t, Case> cases_;
  absl::flat_hash_map<std::tuple<Demand, bool, bool>, DemandId> demands_;
  /// The jobs that hold the devices of claims that count for no pod, by the claim's key.
  absl::flat_hash_map<std::string, std::vector<JobId>> loose_claims_;
  /// For the nodes that are to be kept free: their demands, and the job that stands for them.
  std::vector<DemandId> whole_nodes_;
  std::optional<JobId> token_;
  /// The units that have a `kNominee`.
  std::set<std::uint64_t> nominated_;
  /// The uids of the victims whose evictions a budget may not show yet.
  std::vector<std::string> doomed_;
  /// The nodes where pods were seen to take more GPUs than were free, and so share numbers.
  absl::flat_hash_set<NodeId> crowded_;
};

/// As long as the engine waits for a plan's victims.
inline constexpr Time kPatienceForLeavers = Setbacks{}.plan_timeout.value_or(Time{});

/// Whether its room may be counted on. A pod on a dead node terminates for ever.
bool will_soon_go(const Tracked* tracked);

/// As with kube-scheduler, one tenant is not told the names of another's pods.
std::string name_to_tell(const Pod& pod, std::span<Tracked* const> hearers);

}  // namespace berth::kube
