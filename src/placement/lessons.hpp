#pragma once

#include <vector>

#include "berth/model/demand.hpp"

namespace berth {

/// What a policy has learnt of the workers to come. It names no node and no named resource, so it
/// serves any cluster.
struct PolicyLessons {
  struct Workers {
    /// Without rules, node sets, preferences or named resources.
    Request request{};
    /// It fades with age.
    double count = 0;

    bool operator==(const Workers&) const = default;
  };

  /// A few hundred at most.
  std::vector<Workers> workers{};
  /// Lately handed out, and given back.
  double started_gpus = 0;
  double left_gpus = 0;

  bool operator==(const PolicyLessons&) const = default;
};

}  // namespace berth
