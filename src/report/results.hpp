#pragma once

#include <span>
#include <string>

#include "berth/sim/experiment.hpp"

namespace berth {

/// An experiment, and what came of it.
struct Results {
  const Cluster& cluster;
  const Workload& workload;
  const Experiment& experiment;
  std::span<const PolicyResult> policies;
};

/// Aligned tables for a terminal.
std::string format_text(const Results& results);

/// One JSON document; docs/simulate.md lists its keys.
std::string format_json(const Results& results);

}  // namespace berth
