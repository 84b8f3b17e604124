#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/kube/serve/reasons.hpp"
#include "berth/kube/serve/translator.hpp"
#include "berth/queueing/job.hpp"

namespace berth::kube {

using Pods = std::vector<Tracked*>;

/// One of berth's units at one moment, with its pods sorted by what can be done with them.
class Muster {
 public:
  Muster(const Unit& unit, Translator& translator);

  /// Null for a pod alone, and while a gang's group object is missing.
  const PodGroup* group() const { return implied_ ? &*implied_ : unit_.group.get(); }
  /// Whether each pod may start without regard to the others.
  bool is_loose() const { return is_loose_; }
  const Nearness& nearness() const { return nearness_; }
  /// Whether it, or any part of it, asks to be within a domain of the network.
  bool asks_nearness() const { return asks_nearness_; }

  /// Those that take room and are not leaving. This and `ready` are in the order of their ranks.
  const Pods& staying() const { return staying_; }
  /// Those that want a node, and that nothing of their own holds back.
  const Pods& ready() const { return ready_; }
  /// The others that want one, but for those behind a gate.
  const std::vector<Standing>& held() const { return held_; }
  const Pods& succeeded() const { return succeeded_; }

  /// When a pod that is held for a while will be let go.
  std::optional<Time> alarm() const { return alarm_; }

  /// Why these, with those that have succeeded, fall short of the gang's minimum.
  std::optional<std::string> shortfall(std::span<Tracked* const> pods) const;
  /// For a job of these pods. Its demand is left to be filled in.
  Submission submission(std::span<Tracked* const> pods) const;
  QueueId queue_of(const Tracked& tracked) const { return terrain_.queue(queue_name(tracked)); }

 private:
  void find_group();
  std::string_view queue_name(const Tracked& tracked) const;
  void find_succeeded();
  std::optional<Standing> hold_on(Tracked& tracked);
  bool is_held_until(Time time);

  const Unit& unit_;
  const Terrain& terrain_;
  const Mirror& mirror_;
  Outfitter& outfitter_;
  std::optional<PodGroup> implied_;
  Nearness nearness_;
  bool is_loose_ = true;
  bool asks_nearness_ = false;
  Pods staying_;
  Pods ready_;
  Pods succeeded_;
  std::vector<Standing> held_;
  std::optional<Time> alarm_;
};

/// What the pods of one job say of it, with their group object, which may be null. That is all of
/// `Muster::submission` but the queue and the group's age.
Submission terms_of(std::span<Tracked* const> pods, const PodGroup* object, const Mirror& mirror);

/// Null unless it names one that exists.
const PriorityClass* priority_class_of(const PodGroup& group, const Mirror& mirror);

}  // namespace berth::kube
