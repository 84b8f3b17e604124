#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/sim/timeline.hpp"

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
  /// A waiting job had room there, but the order, a reservation or a quota held it.
  double held_back = 0;
  /// No job wanted it.
  double spare = 0;

  double total() const {
    return slivers + wrong_model + scattered + cpu_or_memory + held_back + spare;
  }

  void add(double weight, const IdleCauses& other) {
    slivers += weight * other.slivers;
    wrong_model += weight * other.wrong_model;
    scattered += weight * other.scattered;
    cpu_or_memory += weight * other.cpu_or_memory;
    held_back += weight * other.held_back;
    spare += weight * other.spare;
  }
};

/// The jobs that ask for at least so much GPU over all their workers, and are in no later class.
struct SizeClass {
  std::string_view name;
  Share least;
};

inline constexpr auto kSizeClasses = std::to_array<SizeClass>({
    {"no GPU", {}},
    {"part of a GPU", {1}},
    {"1 GPU", kWholeGpu},
    {"2-7 GPUs", kWholeGpu + Share{1}},
    {"8-31 GPUs", 8 * kWholeGpu},
    {"32+ GPUs", 32 * kWholeGpu},
});

/// How some jobs fared: all of them, or those of one size or one queue.
struct Group {
  double started = 0;
  /// Seconds from submission to the first start, over the jobs that started.
  std::optional<double> wait_mean{};
  std::optional<double> wait_median{};
  std::optional<double> wait_p95{};
  std::optional<double> wait_max{};
  /// Seconds from submission to the end, over the jobs that ended.
  std::optional<double> completion_mean{};
  std::optional<double> completion_median{};
  std::optional<double> completion_p95{};
  std::optional<double> completion_max{};
  /// Of a queue: the GPU time that it got while jobs waited, over what it was due.
  std::optional<double> fair_share_percent{};
};

/// How the gangs lay in one level of the network: the nodes, or a tier.
struct Level {
  double gangs = 0;
  /// Those that spanned more of its domains than they would have to on the empty cluster.
  double too_wide = 0;
  std::optional<double> too_wide_percent{};
  double free_domains = 0;
};

/// So many of the jobs waited longer than this.
struct WaitPoint {
  double seconds = 0;
  double percent_longer = 0;
};
/// From one second on, four points to each doubling, until no job is left.
using WaitCurve = std::vector<WaitPoint>;

/// What one run came to. All are reals so that runs can be averaged; a figure that means nothing
/// for this kind of run is absent. docs/figures.md defines each.
struct Outcome : Group {
  double dropped = 0;
  double never_fit = 0;
  double multi_gpu_dropped = 0;
  double dropped_percent = 0;

  double allocated_percent = 0;
  std::optional<double> allocated_percent_while_waiting{};
  std::optional<double> allocated_percent_at_full_load{};
  std::optional<double> stranded_gpu_hours{};
  double free_nodes = 0;
  /// In percent of all GPUs, adding up to what is not allocated.
  IdleCauses idle{};

  std::optional<double> gpu_weighted_wait_mean{};
  std::optional<double> multi_gpu_wait_mean{};
  std::optional<double> worst_queue_wait_mean{};
  /// Jain's index: 1 if all queues got what they were due.
  std::optional<double> fairness{};
  /// In step with `kSizeClasses` and `Workload::queues`. Both are empty if jobs could not wait.
  std::vector<Group> by_size{};
  std::vector<Group> by_queue{};

  double moves = 0;
  double gpu_hours_lost_to_moves = 0;
  double preemptions = 0;
  double gpu_hours_lost_to_preemption = 0;

  /// These need a cluster that has links or tiers. `by_level` has all levels below the top.
  std::optional<double> multi_gpu_started{};
  std::optional<double> rings_missed{};
  std::optional<double> rings_impossible{};
  std::optional<double> bandwidth_mean{};
  std::optional<double> bandwidth_percent_of_best{};
  std::optional<double> preferences_met_percent{};
  std::optional<double> gpu_hours_lost_to_links{};
  std::vector<Level> by_level{};

  /// Only if the run was asked for a timeline. The curves are in step with `by_size`.
  std::optional<Timeline> timeline{};
  std::vector<WaitCurve> wait_curves{};
  /// The story of the job that the run was asked to explain, a line a step.
  std::vector<std::string> explanation{};
};

}  // namespace berth
