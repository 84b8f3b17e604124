#include "berth/topology/densest/greedy.hpp"

#include <vector>

#include "berth/topology/densest/best_set.hpp"

namespace berth {

Subgraph grow_and_swap(const LinkGraph& graph, GpuSpan free, int count) {
  constexpr std::size_t kStarts = 8;
  Subgraph best;
  for (std::size_t start = 0; start < kStarts; ++start) {
    std::vector<double> gains(free.size());
    std::vector<char> taken(free.size());
    const auto flip = [&](std::size_t a) {
      taken[a] ^= 1;
      for (std::size_t b = 0; b < free.size(); ++b) {
        gains[b] += (taken[a] != 0 ? 1 : -1) * graph.link(free[a], free[b]).bandwidth;
      }
    };
    const auto best_outside = [&] {
      std::size_t found = free.size();
      for (std::size_t b = 0; b < free.size(); ++b) {
        if (taken[b] == 0 && (found == free.size() || gains[b] > gains[found])) found = b;
      }
      return found;
    };
    flip(start * free.size() / kStarts);
    for (int size = 1; size < count; ++size) flip(best_outside());
    for (int round = 0, swapped = 1; swapped != 0 && round < count; ++round) {
      swapped = 0;
      for (std::size_t a = 0; a < free.size(); ++a) {
        if (taken[a] == 0) continue;
        flip(a);
        const std::size_t b = best_outside();
        swapped |= static_cast<int>(b != a);
        flip(b);
      }
    }
    GpuList gpus;
    for (std::size_t a = 0; a < free.size(); ++a) {
      if (taken[a] != 0) gpus.push_back(free[a]);
    }
    keep_better(best, gpus, pair_sum(graph, gpus));
  }
  return best;
}

}  // namespace berth
