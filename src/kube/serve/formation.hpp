#pragma once

#include <map>
#include <optional>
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

/// Makes the formations in which one unit's waiting pods are to start, keeping them as close to
/// each other, and to its pods that have a node, as the unit asks. It is for one `Muster`, and all
/// that it is given must outlive it.
class Marshal {
 public:
  /// Unless `most_per_node` is zero, no node is to take more of the pods that have volume claims.
  Marshal(const Unit& unit, const Muster& muster, const Terrain& terrain, const Network& network,
          Translator& translator, int most_per_node);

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
  Shape shape_of(const Tracked& tracked, std::size_t index);
  std::optional<Verdict> keep_to_homes(std::span<const Ring> rings, Members& members);
  std::optional<Verdict> gather(std::span<const Ring> rings, Members& members, Closeness& whole);
  void count_spares(std::span<Tracked* const> spares, Demand& demand);

  const Unit& unit_;
  const Muster& muster_;
  const Terrain& terrain_;
  const Network& network_;
  Translator& translator_;
  int most_per_node_;
  std::map<std::vector<std::string>, Circle> circles_;
};

}  // namespace berth::kube
