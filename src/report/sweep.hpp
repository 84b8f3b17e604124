#pragma once

#include <span>
#include <string>

#include "berth/sim/sweep.hpp"

namespace berth {

/// A capacity sweep, and what came of it.
struct SweepResults {
  const Experiment& experiment;
  const WaitGoal& goal;
  /// In step with the experiment's policies.
  std::span<const Search> searches;
};

/// Each policy's answer in a sentence, and then the sizes tried.
std::string format_text(const SweepResults& results);

/// One JSON document; docs/simulate.md lists its keys.
std::string format_json(const SweepResults& results);

}  // namespace berth
