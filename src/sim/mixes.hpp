#pragma once

// What generated workloads are made of.

#include <span>
#include <string_view>

namespace berth {

struct JobType {
  std::string_view name;
  /// Beside the other types of its mix.
  double frequency;
  int workers;
  /// Of each worker.
  double gpus;
  double mean_hours;
  std::string_view queue = "default";
  /// The part of such jobs that state a time limit.
  double limited = 0;
  /// Someone is using it, so it is a service and cannot be moved.
  bool is_interactive = false;
};

struct Mix {
  std::string_view name;
  std::string_view summary;
  std::span<const JobType> types;
  /// Mean GPU volume offered over capacity.
  double load;
};

/// The default is first.
std::span<const Mix> mixes();

}  // namespace berth
