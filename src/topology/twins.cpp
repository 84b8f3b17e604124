#include "berth/topology/twins.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace berth {
namespace {

/// Up to so many GPUs, to compare rows until they differ costs less than to hash them all.
constexpr std::size_t kMostUnhashed = 128;

/// Rules out most pairs of GPUs without reading their rows. A row's hash is a weighted sum, so the
/// one cell in which the rows of twins differ can be made up for.
class RowHashes {
 public:
  RowHashes(const LinkGraph& graph, GpuSpan gpus) : graph_(graph), gpus_(gpus) {
    if (gpus.size() <= kMostUnhashed) return;
    // Knuth's linear congruential generator.
    for (std::uint64_t weight = 0; weights_.size() < gpus.size(); weights_.push_back(weight)) {
      weight = weight * 6364136223846793005U + 1442695040888963407U;
    }
    for (std::size_t a = 0; a < gpus.size(); ++a) {
      std::uint64_t sum = 0;
      for (std::size_t b = 0; b < gpus.size(); ++b) sum += weights_[b] * cell(a, b);
      sums_.push_back(sum - weights_[a] * cell(a, a));
    }
  }

  /// By position.
  bool may_be_twins(std::size_t a, std::size_t b) const {
    return sums_.empty() ||
           sums_[a] + weights_[a] * cell(a, b) == sums_[b] + weights_[b] * cell(a, b);
  }

 private:
  std::uint64_t cell(std::size_t a, std::size_t b) const {
    const Link& link = graph_.link(gpus_[a], gpus_[b]);
    // Adding zero makes -0 into 0. Round figures have only high bits, which a product would lose.
    const auto bits = std::bit_cast<std::uint64_t>(link.bandwidth + 0.0);
    return std::rotl(bits, 32) + static_cast<std::uint64_t>(link.path);
  }

  const LinkGraph& graph_;
  GpuSpan gpus_;
  std::vector<std::uint64_t> weights_;
  std::vector<std::uint64_t> sums_;
};

}  // namespace

GpuList first_twins(const LinkGraph& graph, GpuSpan gpus) {
  const RowHashes hashes(graph, gpus);
  GpuList result;
  GpuList firsts;
  for (const std::uint16_t gpu : gpus) {
    // Links are symmetric, so a twin of one member of a class is a twin of all.
    const auto* const known = std::ranges::find_if(firsts, [&](std::uint16_t position) {
      if (!hashes.may_be_twins(result.size(), position)) return false;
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
