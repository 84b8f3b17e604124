#pragma once

#include <string>
#include <string_view>

#include "berth/kube/objects/labels.hpp"
#include "berth/model/units.hpp"

namespace berth::kube {

/// What every object has.
struct Meta {
  std::string uid{};
  /// Empty for an object of the whole cluster.
  std::string ns{};
  std::string name{};
  /// Its `resourceVersion`.
  std::string version{};
  /// Since 1970.
  Time created{};
  bool terminating = false;
  /// What is malformed in it, or what it asks that berth does not implement, in plain words. Such
  /// an object must not be acted on, but the rest of it is read: a bound pod still takes its room.
  std::string problem{};

  /// "NAMESPACE/NAME", or just the name.
  std::string full_name() const { return ns.empty() ? name : ns + '/' + name; }
  /// Only the first is kept.
  void note(std::string_view more) {
    if (problem.empty()) problem = more;
  }
  bool operator==(const Meta&) const = default;
};

/// The object that made another, and would make it again.
struct Controller {
  std::string kind{};
  std::string name{};
  std::string uid{};

  auto operator<=>(const Controller&) const = default;
};

/// The parts of `metadata` that only some kinds keep.
struct Marks {
  LabelSet labels{};
  /// Just those of the families that bear on scheduling. Others can be large, or hold a whole
  /// manifest with its secrets.
  LabelSet annotations{};
  /// Empty if it has none.
  Controller controller{};
  std::int64_t generation = 0;
};

Marks read_meta(const Json& json, Meta& meta);

/// One of `status.conditions`, as views into the object being read.
struct Condition {
  std::string_view type{};
  std::string_view status{};
  std::string_view reason{};
  std::string_view message{};
  /// `lastTransitionTime`, unparsed.
  std::string_view since{};
};

Condition read_condition(const Json& json);

/// berth's own annotations, which pods and nodes keep for their driver.
LabelSet lasting_annotations(const LabelSet& annotations);

}  // namespace berth::kube
