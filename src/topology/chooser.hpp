#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "berth/topology/gpu_set.hpp"
#include "berth/topology/ring.hpp"

namespace berth {

enum class Objective : std::uint8_t {
  /// Ring bandwidth; then the worth of what is left; then NUMA and NIC closeness and the pair sum.
  kRing,
  /// The sum of the bandwidths between all pairs, and nothing else.
  kSum,
};

struct Choice {
  Ring ring{};
  double pair_sum = 0;
  /// False if the search passed its work budget, and greedy growth gave the answer.
  bool exact = true;
  /// The most that any set of as many free GPUs has, under `Objective::kRing`.
  double widest = 0;
};

/// Chooses among the free GPUs of one kind of machine, and remembers its answers.
class Chooser {
 public:
  /// `graph` must outlive the chooser.
  explicit Chooser(const LinkGraph& graph);
  ~Chooser();

  /// `free` is in rising order, and `count` is from 1 to its size. Valid until the next call.
  const Choice& choose(GpuSpan free, int count, Objective objective = Objective::kRing);
  /// Why `choose` answers as it does, a line a reason. For people.
  std::vector<std::string> reasons(GpuSpan free, int count, Objective objective);

  /// How far the best ring through `count` of `free` falls short of the whole machine's best, from
  /// 0 to 1. It is 0 for one GPU or none, and otherwise 1 if too few are free.
  double shortfall(GpuSpan free, int count);

  /// Whether some links differ, so that it matters which GPUs are free.
  bool is_irregular() const;
  /// A set with the same links as `free`, shared by those that differ from it only by a symmetry.
  /// The machine must have no more than `kMostGpusInSet`.
  GpuSet canonical(GpuSet free);

  const LinkGraph& graph() const;

 private:
  struct Memory;

  std::unique_ptr<Memory> memory_;
};

}  // namespace berth
