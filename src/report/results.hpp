#pragma once

#include <span>
#include <string>
#include <string_view>

#include "berth/sim/experiment.hpp"

namespace berth {

/// An experiment, and what came of it.
struct Results {
  const Cluster& cluster;
  const Workload& workload;
  const Experiment& experiment;
  std::span<const PolicyResult> policies;
  /// The policies, and then what really happened. Empty if that is not known.
  std::span<const PolicyResult> with_recorded{};

  /// Null if it is not known.
  const PolicyResult* recorded() const {
    return with_recorded.empty() ? nullptr : &with_recorded.back();
  }
  std::span<const PolicyResult> rows() const { return recorded() ? with_recorded : policies; }

  /// Those of the network that have figures: none unless the cluster has links or tiers.
  int levels() const { return static_cast<int>(policies.front().runs.front().by_level.size()); }
};

/// What really happened, as the result of a policy named "recorded". The past must be comparable.
PolicyResult recorded_result(const Cluster& cluster, const Workload& workload,
                             const PolicyResult& beside);

/// Aligned tables for a terminal.
std::string format_text(const Results& results);

/// One JSON document; docs/figures.md lists its keys.
std::string format_json(const Results& results);

/// The inputs as the user named them. Generated jobs have no name.
struct Sources {
  std::string_view cluster{};
  std::string_view jobs{};
};

/// One page that needs no other file. The experiment must have recorded a timeline.
std::string format_html(const Results& results, const Sources& sources);

}  // namespace berth
