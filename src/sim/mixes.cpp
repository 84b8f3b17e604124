#include "berth/sim/mixes.hpp"

#include <array>

namespace berth {
namespace {

/// As in published traces, most jobs take a GPU or less and most GPU time goes to larger ones.
constexpr auto kDemo = std::to_array<JobType>({
    {"data", 10, 1, 0, 1},
    {"notebook", 8, 1, 0.1, 3},
    {"notebook", 12, 1, 0.25, 3},
    {"inference", 9, 1, 0.35, 5},
    {"inference", 10, 1, 0.5, 5},
    {"inference", 5, 1, 0.6, 5},
    {"inference", 4, 1, 0.75, 5},
    {"experiment", 30, 1, 1, 3},
    {"finetune", 5, 1, 2, 4},
    {"finetune", 4, 1, 4, 4},
    {"train", 2.4, 1, 8, 5},
    {"train", 0.45, 2, 8, 6},
    {"train", 0.15, 4, 8, 6},
});

/// NVIDIA has named the four kinds of work on its L40S nodes, and published no trace, so these
/// numbers are our own. Training takes about 60% of the GPU time, inference 25%, notebooks 10% and
/// data jobs 5%. No GPU is shared, as under plain Volcano.
constexpr auto kMixed = std::to_array<JobType>({
    {"train", 4, 1, 4, 6, "training", 0.7},
    {"train", 1.6, 2, 4, 8, "training", 0.7},
    {"train", 0.6, 4, 4, 8, "training", 0.7},
    {"train", 0.2, 8, 4, 10, "training", 0.7},
    {"train", 0.06, 16, 4, 12, "training", 0.7},
    {"inference", 28, 1, 1, 2, "inference", 0.5},
    {"inference", 9, 1, 2, 2, "inference", 0.5},
    {"inference", 4, 8, 1, 2, "inference", 0.5},
    {"data", 16, 1, 0, 1, "data", 0.3},
    {"data", 22, 1, 1, 1.5, "data", 0.3},
    {"notebook", 11, 1, 1, 6, "notebooks", 0, true},
});

}  // namespace

std::span<const Mix> mixes() {
  static constexpr auto kMixes = std::to_array<Mix>({
      {"demo", "jobs of all sizes, many on a share of one GPU, in one queue", kDemo, 0.92},
      // The load is the occupancy that NVIDIA reached.
      {"mixed", "training gangs, batch inference, data jobs and notebooks, in a queue each", kMixed,
       0.9},
  });
  return kMixes;
}

}  // namespace berth
