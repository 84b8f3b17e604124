#pragma once

#include <string>

#include "berth/inspect/findings.hpp"

namespace berth {

/// The part of the GPUs that should be in use, unless the user says otherwise.
inline constexpr double kDefaultGoal = 0.8;

/// What `berth inspect` reports.
struct Inspection {
  const Snapshot& snapshot;
  const Findings& findings;
  double goal = kDefaultGoal;
  /// Where the snapshot came from, in words. It may be empty.
  std::string source{};
};

/// About a screen, whatever the cluster's size.
std::string format_text(const Inspection& inspection);
std::string format_json(const Inspection& inspection);
std::string format_html(const Inspection& inspection);

}  // namespace berth
