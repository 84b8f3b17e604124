#pragma once

// What the flags of `berth simulate` ask for, as far as that is known before any file is read.

#include <optional>

#include "berth/cli/simulate.hpp"
#include "berth/sim/mixes.hpp"
#include "berth/sim/sweep.hpp"

namespace berth {

/// An end of the time window.
struct Bound {
  Time time{};
  /// Otherwise it counts from the first arrival.
  bool is_date = false;
};

struct Plan {
  Experiment experiment{};
  /// Of the jobs to generate, when there is no file of them.
  const Mix* mix = nullptr;
  std::optional<Bound> from{};
  std::optional<Bound> until{};
  std::optional<WaitGoal> sweep{};
};

/// Throws `InputError`.
Plan make_plan(const SimulateFlags& flags);

}  // namespace berth
