#include "berth/topology/twins.hpp"

#include <algorithm>

namespace berth {

GpuList first_twins(const LinkGraph& graph, GpuSpan gpus) {
  GpuList result;
  GpuList firsts;
  for (const std::uint16_t gpu : gpus) {
    // Links are symmetric, so a twin of one member of a class is a twin of all.
    const auto* const known = std::ranges::find_if(firsts, [&](std::uint16_t position) {
      const std::uint16_t first = gpus[position];
      return std::ranges::all_of(gpus, [&](std::uint16_t other) {
        return graph.link(gpu, other) == graph.link(first, other) || other == gpu || other == first;
      });
    });
    const auto own = static_cast<std::uint16_t>(result.size());
    result.push_back(known == firsts.end() ? firsts.emplace_back(own) : *known);
  }
  return result;
}

}  // namespace berth
