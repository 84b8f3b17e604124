#pragma once

#include <map>
#include <set>
#include <span>

#include <absl/container/flat_hash_map.h>

#include "berth/kube/serve/formation.hpp"
#include "berth/kube/survey/advice.hpp"
#include "berth/model/snapshot.hpp"

namespace berth::kube {

/// Makes a snapshot's jobs of a tracker's units. All that it is given must outlive it.
class Surveyor {
 public:
  /// Every pod must be the tracker's own, and none assumed.
  Surveyor(Tracker& tracker, Translator& translator, const Settings& settings);

  /// All but the cluster and the time.
  Snapshot run() &&;

 private:
  /// A worker that has so many GPUs, and whose node does not say which.
  struct Unnumbered {
    std::size_t job = 0;
    std::size_t rank = 0;
    int gpus = 0;
  };

  // surveyor.cpp
  Snapshot::Job& add_job(const Muster& muster, std::span<Tracked* const> pods, std::size_t demand);
  std::size_t number_of(Demand demand);
  std::size_t number_of(Shape alone);
  void add_waiting(const Unit& unit, const Muster& muster);
  void add_waiting_gang(const Muster& muster, Marshal& marshal);
  void add_formed(const Muster& muster, Marshal& marshal, const Pods& pods);
  void add_held(const Pods& pods, std::string why);

  // running.cpp
  void add_running(const Unit& unit, const Muster& muster);
  void add_seated(const Muster& muster, std::span<Tracked* const> pods);
  Shape shape_elsewhere(const Tracked& tracked, NodeId node);
  bool is_protected(const Pod& pod) const;
  void add_loose_claims();
  void number_gpus();

  Tracker& tracker_;
  Translator& translator_;
  const Terrain& terrain_;
  const Settings& settings_;
  const Network network_;

  Snapshot snapshot_;
  absl::flat_hash_map<Demand, std::size_t> demands_;
  absl::flat_hash_map<Shape, std::size_t> lone_demands_;
  std::map<std::string, std::size_t, std::less<>> schedulers_;
  /// In the order of `Snapshot::schedulers`.
  std::vector<GpuPods> placed_;
  std::set<const NodeFilter*> gpu_filters_;
  std::vector<Unnumbered> unnumbered_;
  /// The budgets that allow no eviction now, by namespace.
  std::multimap<std::string_view, const DisruptionBudget*> spent_budgets_;
  /// Those that run on nodes with GPUs, and have a problem.
  std::vector<const Meta*> puzzles_;
  std::int64_t strays_ = 0;
  std::int64_t protected_ = 0;
};

}  // namespace berth::kube
