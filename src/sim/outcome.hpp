#pragma once

#include <optional>
#include <string>
#include <vector>

namespace berth {

/// Why idle GPU is idle. Each piece is judged against the jobs that were waiting or had just been
/// dropped, in proportion to their GPU volume, and counts under the first cause that holds.
struct IdleCauses {
  /// Less than the job's share of one GPU.
  double slivers = 0;
  /// On a node that the job's model, GPU memory or selector rules out.
  double wrong_model = 0;
  /// Too few GPUs together on the node, or too few such nodes for all the job's workers.
  double scattered = 0;
  /// On a node short of CPU, memory or a named resource.
  double cpu_or_memory = 0;
  /// No job wanted it, or the queue's order held back one that did.
  double spare = 0;

  double total() const { return slivers + wrong_model + scattered + cpu_or_memory + spare; }

  void add(double weight, const IdleCauses& other) {
    slivers += weight * other.slivers;
    wrong_model += weight * other.wrong_model;
    scattered += weight * other.scattered;
    cpu_or_memory += weight * other.cpu_or_memory;
    spare += weight * other.spare;
  }
};

/// What one run came to. All are reals so that runs can be averaged; a figure that means nothing
/// for this kind of run is absent. docs/figures.md defines each.
struct Outcome {
  double started = 0;
  double dropped = 0;
  double never_fit = 0;
  double multi_gpu_dropped = 0;
  double dropped_percent = 0;

  double allocated_percent = 0;
  std::optional<double> allocated_percent_at_full_load{};
  double free_nodes = 0;
  /// In percent of all GPUs, adding up to what is not allocated.
  IdleCauses idle{};

  /// In seconds, over the jobs that started.
  std::optional<double> wait_mean{};
  std::optional<double> wait_median{};
  std::optional<double> wait_p95{};
  std::optional<double> wait_max{};
  std::optional<double> multi_gpu_wait_mean{};

  /// The story of the job that the run was asked to explain, a line a step.
  std::vector<std::string> explanation{};
};

}  // namespace berth
