#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "berth/kube/serve/muster.hpp"
#include "berth/kube/serve/translator.hpp"

namespace berth::kube {

/// Some pods as one job of the engine's.
struct Formation {
  Demand demand{};
  /// In the order of its seats.
  Pods pods{};
  /// Some of them may use only the domain that others of their gang are in.
  bool is_confined = false;

  struct Member {
    Tracked* tracked = nullptr;
    Shape shape = nullptr;
    Grouping groups{};
    /// Pods with the same number stay together in their role.
    std::size_t group_number = 0;
  };
  /// Like pods make one role, in which they keep their order. It sorts `members` as its pods.
  static Formation of(std::span<Member> members);
};

/// The nodes that had too few volumes for a gang, and the uids of those pods that may still use
/// each.
using Rations = std::map<NodeId, std::set<std::string>>;

/// Makes the formations in which one unit's waiting pods are to start, keeping them as close to
/// each other, and to its pods that have a node, as the unit asks. It is for one `Muster`, and all
/// that it is given must outlive it.
class Marshal {
 public:
  Marshal(const Muster& muster, const Terrain& terrain, const Network& network,
          Translator& translator, const Rations& rations);

  /// A verdict if they cannot be submitted. `spares` may join them later.
  std::variant<Formation, Verdict> form(std::span<Tracked* const> pods,
                                        std::span<Tracked* const> spares = {});

 private:
  /// Some of the gang's pods that are to be near each other: all, a task, a sub-group or a slice.
  struct Circle {
    Nearness nearness{};
    /// Where one of them sits, if any does.
    std::optional<NodeId> home{};
    /// A formation has been made that will give it a home.
    bool is_founded = false;
  };
  struct Ring {
    Circle* circle = nullptr;
    /// Among the pods of one formation.
    std::vector<std::size_t> members{};
  };
  using Members = std::vector<Formation::Member>;

  std::vector<Circle*> circles_of(const Pod& pod);
  std::vector<Ring> rings_of(std::span<Tracked* const> pods);
  Shape shape_of(const Tracked& tracked, const Bearers& bearers);
  std::optional<Verdict> keep_to_homes(std::span<const Ring> rings, Members& members);
  std::optional<Verdict> gather(std::span<const Ring> rings, Members& members, Closeness& whole);
  void count_spares(std::span<Tracked* const> spares, Demand& demand);

  const Muster& muster_;
  const Terrain& terrain_;
  const Network& network_;
  Translator& translator_;
  const Rations& rations_;
  std::map<std::vector<std::string>, Circle> circles_;
};

}  // namespace berth::kube
