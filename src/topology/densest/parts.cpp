#include "berth/topology/densest/parts.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "berth/topology/densest/best_set.hpp"

namespace berth {
namespace {

/// Several times the tiers of any real network. Each level may read every link again.
constexpr int kMostLevels = 16;
/// The GPUs of the largest single machines.
constexpr std::size_t kMostTried = 16;
/// Over all parts: a few milliseconds, and enough for 4,096 nodes of 8 GPUs.
constexpr std::int64_t kMostSetsOfParts = 1 << 20;

struct Division {
  /// Between any two GPUs of different parts.
  double across = 0;
  /// The parts of one GPU, which are twins.
  GpuList singles{};
  std::vector<GpuList> others{};
};

/// Into what hangs together without the weakest links of the first GPU. Reads no link twice, and
/// few where the GPUs do not divide. All lists are in rising order.
Division divide(const LinkGraph& graph, GpuSpan gpus) {
  Division division{graph.link(gpus.front(), gpus.back()).bandwidth};
  for (const std::uint16_t gpu : gpus.subspan(1)) {
    division.across = std::min(division.across, graph.link(gpus.front(), gpu).bandwidth);
  }
  std::vector<std::uint16_t> rest(gpus.begin(), gpus.end());
  while (!rest.empty()) {
    GpuList part{rest.front()};
    rest.erase(rest.begin());
    for (std::size_t i = 0; i < part.size(); ++i) {
      std::erase_if(rest, [&part, row = &graph.link(part[i], 0),
                           across = division.across](std::uint16_t gpu) {
        if (row[gpu].bandwidth == across) [[likely]]
          return false;
        part.push_back(gpu);
        return true;
      });
    }
    if (part.size() == 1) {
      division.singles.push_back(part.front());
    } else {
      std::ranges::sort(division.others.emplace_back(std::move(part)));
    }
  }
  return division;
}

/// The best set of each size, from none up, out of some GPUs.
class Bests {
 public:
  /// `gpus` is above every GPU's number.
  Bests(int gpus, int most) : words_(gpus / kBits + 1) { grow(most); }

  int most() const { return static_cast<int>(sums_.size()) - 1; }

  /// Once for each size.
  void set(GpuSpan gpus, double sum) {
    sums_[gpus.size()] = sum;
    for (const std::uint16_t gpu : gpus) bits_[gpus.size() * words_ + gpu / kBits] |= bit(gpu);
  }

  /// Takes in other GPUs, each joined to each of these by `across`, for sets of up to `count`.
  void join(const Bests& other, double across, int count) {
    const int own = most();
    grow(std::min(count, own + other.most()));
    // The largest first, since each is made of sets no larger.
    for (int size = most(); size > 0; --size) {
      const auto sum = [&](int theirs) {
        return sums_[size - theirs] + other.sums_[theirs] + across * theirs * (size - theirs);
      };
      const auto word = [&](int theirs, std::size_t i) {
        return bits_[(size - theirs) * words_ + i] | other.bits_[theirs * words_ + i];
      };
      const auto is_lower = [&](int a, int b) {
        std::size_t i = 0;
        while (word(a, i) == word(b, i)) ++i;
        return word(a, i) > word(b, i);
      };
      int best = std::max(0, size - own);
      double best_sum = sum(best);
      for (int theirs = best + 1; theirs <= std::min(size, other.most()); ++theirs) {
        const double tried = sum(theirs);
        if (exceeds(best_sum, tried)) continue;
        if (exceeds(tried, best_sum) || is_lower(theirs, best)) {
          best = theirs;
          best_sum = tried;
        }
      }
      if (best == 0) continue;
      sums_[size] = best_sum;
      for (std::size_t i = 0; i < words_; ++i) bits_[size * words_ + i] = word(best, i);
    }
  }

  bool has(int size, std::uint16_t gpu) const {
    return (bits_[size * words_ + gpu / kBits] & bit(gpu)) != 0;
  }

 private:
  static constexpr int kBits = 64;

  /// The highest for the lowest GPU, so that the greater word has the lower-numbered GPUs.
  static std::uint64_t bit(std::uint16_t gpu) {
    return std::uint64_t{1} << (kBits - 1 - gpu % kBits);
  }

  void grow(int size) {
    sums_.resize(size + 1);
    bits_.resize(sums_.size() * words_);
  }

  std::size_t words_;
  std::vector<double> sums_;
  std::vector<std::uint64_t> bits_;
};

/// Sums every subset, each from a smaller one. For all sizes at once, that is quicker than a search
/// for each.
Bests try_every_set(const LinkGraph& graph, GpuSpan gpus, int count) {
  // The highest bit is the lowest GPU, as in `Bests`.
  const auto gpu = [&](std::size_t bit) { return gpus[gpus.size() - 1 - bit]; };
  std::vector<double> sums(std::size_t{1} << gpus.size());
  std::vector<std::uint8_t> sizes(sums.size());
  for (std::size_t bit = 0; bit < gpus.size(); ++bit) {
    const std::size_t half = std::size_t{1} << bit;
    // The upper half first holds just this GPU's links to each set of the lower half.
    double* with = &sums[half];
    for (std::size_t other = 0; other < bit; ++other) {
      const double bandwidth = graph.link(gpu(bit), gpu(other)).bandwidth;
      const std::size_t known = std::size_t{1} << other;
      for (std::size_t set = 0; set < known; ++set) with[known + set] = with[set] + bandwidth;
    }
    std::transform(with, with + half, sums.begin(), with, std::plus());
    std::transform(sizes.data(), &sizes[half], &sizes[half], [](int size) { return size + 1; });
  }

  std::array<double, kMostTried + 1> tops{};
  for (std::size_t set = 0; set < sums.size(); ++set)
    tops[sizes[set]] = std::max(tops[sizes[set]], sums[set]);
  std::array<std::size_t, kMostTried + 1> sets{};
  for (std::size_t set = 0; set < sums.size(); ++set) {
    if (!exceeds(tops[sizes[set]], sums[set])) sets[sizes[set]] = set;
  }
  Bests bests(graph.gpus, std::min(count, static_cast<int>(gpus.size())));
  for (int size = 1; size <= bests.most(); ++size) {
    GpuList members;
    for (std::size_t set = sets[size]; set != 0; set &= set - 1)
      members.push_back(gpu(std::countr_zero(set)));
    bests.set(members, tops[size]);
  }
  return bests;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMostLevels.
std::optional<Bests> solve(const LinkGraph& graph, GpuSpan gpus, int count, int level,
                           std::int64_t& sets_left) {
  const Division division = divide(graph, gpus);
  const GpuSpan singles = division.singles;
  if (level == kMostLevels || (singles.empty() && division.others.size() == 1)) {
    if (gpus.size() > kMostTried) return std::nullopt;
    sets_left -= std::int64_t{1} << gpus.size();
    if (sets_left < 0) return std::nullopt;
    return try_every_set(graph, gpus, count);
  }
  Bests bests(graph.gpus, std::min(count, static_cast<int>(singles.size())));
  for (int size = 1; size <= bests.most(); ++size) {
    bests.set(singles.first(size), division.across * size * (size - 1) / 2);
  }
  for (const GpuList& part : division.others) {
    const std::optional<Bests> inside = solve(graph, part, count, level + 1, sets_left);
    if (!inside) return std::nullopt;
    bests.join(*inside, division.across, count);
  }
  return bests;
}

}  // namespace

std::optional<Subgraph> densest_by_parts(const LinkGraph& graph, GpuSpan free, int count) {
  std::int64_t sets_left = kMostSetsOfParts;
  const std::optional<Bests> bests = solve(graph, free, count, 0, sets_left);
  if (!bests) return std::nullopt;
  Subgraph best{.exact = true};
  for (const std::uint16_t gpu : free) {
    if (bests->has(count, gpu)) best.gpus.push_back(gpu);
  }
  best.pair_sum = pair_sum(graph, best.gpus);
  return best;
}

}  // namespace berth
