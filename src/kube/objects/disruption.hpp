#pragma once

// The objects that say which pods may make way for which.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/pod.hpp"

namespace berth::kube {

struct PriorityClass {
  Meta meta{};
  std::int32_t value = 0;
  bool is_default = false;
  bool may_preempt = true;
};

/// A PodDisruptionBudget.
struct DisruptionBudget {
  Meta meta{};
  /// Without one it covers no pod, and with an empty one its whole namespace.
  std::optional<Selector> selector{};
  /// How many more may be evicted. None until its controller has seen its latest spec, as for the
  /// Eviction API.
  int allowed = 0;
  /// The names of the pods whose eviction `allowed` already counts.
  std::vector<std::string> disrupted{};

  bool covers(const Pod& pod) const {
    return pod.meta.ns == meta.ns && selector && selector->matches(*pod.labels);
  }
  /// Whether evicting the pod would take from `allowed`.
  bool counts(const Pod& pod) const {
    return covers(pod) && std::ranges::count(disrupted, pod.meta.name) == 0;
  }
  bool operator==(const DisruptionBudget&) const = default;
};

void read_object(const Json& json, PriorityClass& priority);
void read_object(const Json& json, DisruptionBudget& budget);

}  // namespace berth::kube
