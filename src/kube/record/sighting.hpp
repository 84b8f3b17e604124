#pragma once

#include <optional>
#include <span>
#include <string>

#include "berth/kube/record/likeness.hpp"

namespace berth::kube {

/// What a recorder knows of a pod that still exists.
struct Sighting {
  /// Never null.
  Tracked* tracked = nullptr;
  /// From then on a scheduler could have placed it.
  Time submitted{};
  std::optional<Time> bound{};
  std::optional<Time> ended{};
  /// How, once it has.
  RecordedJob::State end = RecordedJob::State::kFinished;
  /// Nothing while it is behind a gate.
  std::optional<Likeness> likeness{};
  /// The open job that it is a part of, or empty.
  std::string job{};
  /// It has been recorded, or never will be.
  bool is_spent = false;
  bool was_gated = false;

  const Pod& pod() const { return tracked->pod; }
};

/// The fewest pods that the gang of these starts with, whatever its other runs said. Nothing while
/// its group object is missing. There must be some.
std::optional<int> minimum_of(std::span<const Sighting* const> members);
/// Whether each of its pods is a job of its own.
bool is_of_lone_pods(const Unit& unit);

/// The job that these pods make, but for its name, state, end and ids. `members` is not empty, and
/// each has a likeness. It has started if `least` of them have, which is no more than there are.
RecordedJob job_of(std::span<const Sighting* const> members, int least, const Terrain& terrain,
                   const Mirror& mirror, NodeLog& log, Time now);

}  // namespace berth::kube
