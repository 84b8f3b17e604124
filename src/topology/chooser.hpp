#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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
  /// False if the search passed its work budget, and greedy growth and swaps gave the answer.
  bool exact = true;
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

 private:
  struct Memory;

  std::unique_ptr<Memory> memory_;
};

}  // namespace berth
