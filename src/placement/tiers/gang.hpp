#pragma once

#include <span>

#include "berth/placement/ledger.hpp"
#include "berth/topology/network.hpp"

namespace berth {

using Crews = absl::InlinedVector<Crew, 1>;

/// A `Demand` in the form that the searches read.
struct Gang {
  std::span<const Crew> crews{};
  Closeness closeness{};
  /// All its workers go somewhere in here.
  DomainId scope{};
  /// For elastic members, the seats of the gang that they join.
  std::span<const Seat> near{};

  /// The level of the widest domain that it may spread over.
  int widest(const Network& network) const;
  /// The least GPU that it takes, wherever it goes.
  Share least_gpu() const;
  /// Whether the job has said anything of how close it is to be.
  bool states_closeness() const;
  /// Whether room for each worker somewhere in the cluster may not be enough.
  bool is_confined() const;
  /// Its crews, with their groups requiring what they prefer. Empty if none prefers anything.
  Crews insisting() const;

  /// The same, of other crews.
  Gang with(std::span<const Crew> others) const { return {others, closeness, scope, near}; }
};

}  // namespace berth
