#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "berth/kube/objects/pod_group.hpp"
#include "berth/kube/serve/devices/claims.hpp"
#include "berth/kube/serve/settings.hpp"

namespace berth::kube {

struct Unit;

/// What a pod's Binding is to say of its devices.
struct Handover {
  /// Empty unless its GPUs are HAMi's.
  HamiShares shares{};
  /// The most that its containers have of each GPU at once.
  std::vector<HamiShare> held{};
  /// Empty unless berth chose its GPUs and knows their links.
  std::string ring{};
};

/// One job's move, from its eviction until its pods have been made again. All are uids.
struct Move {
  std::vector<std::string> movers{};
  std::vector<std::string> stand_ins{};
  std::string queue{};
  Time began{};
  /// When the last mover was found to have gone.
  std::optional<Time> left{};
};

/// A pod as last seen, and what berth has done about it that the pod may not show yet.
struct Tracked {
  Pod pod{};
  Unit* unit = nullptr;
  /// The node that berth has chosen, until the pod is seen bound. It takes room there meanwhile.
  std::string assumed{};
  /// The node on which others are making way for it.
  std::string nominee{};
  /// Why its start is held up, once it has been for a while.
  Verdict delay{};
  /// Why its last start failed.
  std::string failure{};
  int failures = 0;
  Time rests_until{};

  /// For each of the pod's `device_claims`. Null until it has a name.
  std::vector<TrackedClaim*> claims{};
  /// While it is assumed. It may be null.
  std::shared_ptr<const Handover> handover{};
  /// It has ended, but takes its room until its claims have been freed, or until then.
  std::optional<Time> lingers_until{};

  /// For a stand-in, or a pod that is to take a moved one's place, on its `nominee`.
  std::shared_ptr<const Move> move{};
  /// What a stand-in's claims would ask.
  std::vector<Shared<ClaimSpec>> inherited{};
  /// When it took a moved pod's place.
  std::optional<Time> moved_at{};

  /// When it was first seen without a gate, and when it got each of these.
  Time seen_at{};
  Time nominated_at{};
  std::optional<Time> assumed_at{};
  std::optional<Time> bound_at{};
  std::optional<Time> stopped_at{};

  /// The last write to its status.
  struct Told {
    /// Of the pod, as the write found it.
    std::string version{};
    Time at{};
    int rewrites = 0;
  } told{};

  bool is_ours = false;
  /// In a dry run: it sits where berth would have put it, wherever it is really bound.
  bool is_followed = false;
  /// Its bind has yet to succeed or fail.
  bool is_starting = false;
  /// Its start has come so far that its claims are to be written.
  bool awaits_claims = false;
  /// It is being evicted.
  bool is_doomed = false;
  /// The policy has been told of it.
  bool is_announced = false;
  /// It is kept until the next sweep.
  bool is_gone = false;

  /// Empty if it has none.
  const std::string& node() const { return is_followed || pod.node.empty() ? assumed : pod.node; }
  /// Likewise.
  std::span<const HamiShare> hami_shares() const {
    if (!is_followed && !pod.node.empty()) return pod.hami_shares;
    return handover ? handover->held : std::span<const HamiShare>();
  }
  bool is_live() const { return (!is_gone && !pod.has_ended()) || lingers_until; }
  bool is_leaving() const { return is_doomed || pod.meta.terminating || lingers_until; }
  bool takes_room() const { return is_live() && !node().empty(); }
  bool stays() const { return takes_room() && !is_leaving(); }
  bool wants_node() const { return is_live() && !is_leaving() && node().empty(); }
  /// For berth to give it one.
  bool waits() const { return is_ours && wants_node(); }
  bool is_delayed() const { return !delay.reason.empty(); }

 private:
  friend class Tracker;
  /// The node under which the tracker lists it.
  std::string filed_;
};

/// What is scheduled as one: a gang of berth's, or any other pod alone.
struct Unit {
  /// Rises in the order that they were first seen, and is never used again.
  std::uint64_t serial = 0;
  std::optional<GangKey> gang{};
  /// Null unless the gang's dialect has group objects, and this one exists.
  std::unique_ptr<PodGroup> group{};
  std::vector<Tracked*> pods{};
  /// When its start began, if that is known to have bound only some of its minimum.
  std::optional<Time> unfinished_since{};
  /// Once that has lasted too long: when its last try will have failed.
  std::optional<Time> undone_at{};
  /// The last write of its group's status.
  struct Told {
    std::string version{};
    std::string message{};
  } told{};
};

/// The pods of all schedulers, sorted into units, and which units have changed.
///
/// Pods and units stay where they are in memory until `sweep` has been given their unit.
class Tracker {
 public:
  using Units = std::map<std::uint64_t, Unit>;

  /// `settings` must outlive it.
  explicit Tracker(const Settings& settings) : settings_(settings) {}

  void put(Pod pod);
  void erase(const std::string& uid);
  void put(PodGroup group);
  void erase(const GangKey& group);
  void put(ResourceClaim claim);
  void erase_claim(const std::string& key);
  /// The claim as berth's own write left it, which the watch has yet to show.
  void put_written(ResourceClaim claim);

  /// Makes a pod like `model`, of no scheduler, that is nominated for the node until it is erased.
  Tracked& put_stand_in(const Tracked& model, const std::string& node);

  /// Forgets what this process knew as a leader, and takes on what the last one has written.
  void begin_term();

  /// An empty name takes it back.
  void assume(Tracked& tracked, std::string node);
  void assume(TrackedClaim& claim, std::shared_ptr<const PlannedAllocation> plan);
  /// Takes that back, unless a pod that is starting needs it.
  void drop_unused_plan(TrackedClaim& claim);

  /// Null if it is gone.
  Tracked* find(const std::string& uid);
  Unit* find(std::uint64_t serial);
  const Units& units() const { return units_; }
  Claims& claims() { return claims_; }
  const Claims& claims() const { return claims_; }
  /// Those under way.
  std::vector<std::shared_ptr<Move>>& moves() { return moves_; }
  /// All that take room there, by `Tracked::node`.
  std::span<Tracked* const> on_node(const std::string& node) const;
  /// The first resource of which its node has too little for it, beside all the others there.
  std::optional<std::string_view> lack_of(const Tracked& tracked, const Node& node) const;
  /// The units of berth's that had a pod without a node, or delayed, when they were last swept.
  const std::set<std::uint64_t>& waiting() const { return waiting_; }

  /// Has the unit looked at again, now or at that time.
  void touch(const Unit& unit) { changed_.insert(unit.serial); }
  void touch_at(const Unit& unit, Time time) { alarms_.emplace(time, unit.serial); }
  void touch_if(absl::FunctionRef<bool(const Tracked&)> test);
  void touch_all();
  bool has_changes() const { return !changed_.empty() || claims_.has_changes(); }
  /// When `take_changed` will next give something.
  std::optional<Time> alarm() const;

  /// In the order of their serials. The claims that have changed must be taken next.
  std::vector<Unit*> take_changed();
  /// Forgets their pods that are gone, and then the units that are empty.
  void sweep(std::span<Unit* const> units);

 private:
  bool is_ours(const Pod& pod) const;
  static void note_times(Tracked& tracked, bool is_new);
  Unit& new_unit(const std::optional<GangKey>& gang);
  Unit& unit_of(const GangKey& gang);
  void join_unit(Tracked& tracked);
  void refile(Tracked& tracked);

  // tracker_claims.cpp
  void join_claims(Tracked& tracked);
  void leave_claims(Tracked& tracked);
  void touch_claim(TrackedClaim& claim);
  void take_version(TrackedClaim& claim, ResourceClaim update);
  void linger(Tracked& tracked);
  void end_lingering();

  const Settings& settings_;
  absl::node_hash_map<std::string, Tracked> pods_;
  Units units_;
  std::map<GangKey, Unit*> gangs_;
  absl::flat_hash_map<std::string, std::vector<Tracked*>> on_node_;
  std::set<std::uint64_t> waiting_;
  std::set<std::uint64_t> changed_;
  std::set<std::pair<Time, std::uint64_t>> alarms_;
  std::uint64_t last_serial_ = 0;
  Claims claims_;
  std::vector<Tracked*> lingering_;
  std::vector<std::shared_ptr<Move>> moves_;
};

/// Whether it has a group whose phase berth writes.
bool is_owned(const Unit& unit, const Settings& settings);

}  // namespace berth::kube
