#include "berth/topology/densest/branch_and_bound.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "berth/topology/densest/best_set.hpp"
#include "berth/topology/densest/lanes.hpp"
#include "berth/topology/twins.hpp"

namespace berth {
namespace {

/// The most GPUs that are searched. The tables for so many are 100 KiB of stack.
constexpr int kMost = 128;

/// A bandwidth as a share of the heaviest, rounded up. Bounds on weights therefore hold for
/// bandwidths.
using Weight = std::int16_t;
constexpr int kLanes = sizeof(Shorts) / sizeof(Weight);
constexpr double kHeaviest = std::numeric_limits<Weight>::max() - 1;

// In the budget's units, fitted to timings.
constexpr int kBranchCost = 8;
constexpr std::int64_t table_cost(std::int64_t size, int count) { return size * size * count / 12; }

/// A GPU that may yet be taken, with its worth: the most that it can add to twice a set's weight.
/// That is twice its links to those taken, and once each its heaviest links for the other places
/// left. The worthier is the greater, and then the lower-numbered, so no two are equal.
using Candidate = std::int32_t;
using Candidates = std::array<Candidate, kMost + kLanes>;

constexpr Candidate candidate(int worth, int gpu) { return worth * kMost + kMost - 1 - gpu; }
constexpr int worth_of(Candidate c) { return static_cast<int>(static_cast<unsigned>(c) / kMost); }
constexpr int gpu_of(Candidate c) { return ~c & (kMost - 1); }

/// The greatest first. Counting each one's betters takes no branch that depends on the data, which
/// at these sizes matters more than the number of comparisons.
void sort_into(Candidates& sorted, Candidates& unsorted, int size) {
  std::fill_n(&unsorted[size], kLanes, 0);
  Candidates ranks;
  for (int first = 0; first < size; first += kLanes) {
    const auto low = load_lanes<Ints>(&unsorted[first]);
    const auto high = load_lanes<Ints>(&unsorted[first + kLanes / 2]);
    std::array<Ints, 2> betters{};
    for (int other = 0; other < size; ++other) {
      // A true lane is -1.
      betters[0] -= unsorted[other] > low;
      betters[1] -= unsorted[other] > high;
    }
    std::memcpy(&ranks[first], betters.data(), sizeof(betters));
  }
  for (int i = 0; i < size; ++i) sorted[ranks[i]] = unsorted[i];
}

/// GPUs are known here by their positions in `free`.
class Search {
 public:
  Search(const LinkGraph& graph, GpuSpan free, int count, std::int64_t budget)
      : graph_(graph),
        free_(free),
        size_(static_cast<int>(free.size())),
        count_(count),
        budget_(budget) {
    weigh();
    rank_links();
  }

  Subgraph run() {
    Candidates all;
    for (int gpu = 0; gpu < size_; ++gpu) all[gpu] = candidate(hopes_[count_ - 1][gpu], gpu);
    Candidates sorted;
    sort_into(sorted, all, size_);
    find_twins(sorted);
    branch(sorted, size_, count_, 0);
    best_.exact = budget_ >= 0;
    return std::move(best_);
  }

  std::int64_t budget() const { return budget_; }

 private:
  static constexpr int kNoTwin = kMost;

  void weigh() {
    double heaviest = kLeastScale;
    for (int a = 0; a < size_; ++a) {
      const Link* row = &graph_.link(free_[a], 0);
      double most = 0;
      for (int b = 0; b < a; ++b) most = std::max(most, row[free_[b]].bandwidth);
      heaviest = std::max(heaviest, most);
    }
    scale_ = kHeaviest / heaviest;
    for (int a = 0; a < size_; ++a) {
      const Link* row = &graph_.link(free_[a], 0);
      std::fill_n(&weights_[a][size_], kLanes, 0);
      weights_[a][a] = 0;
      for (int b = 0; b < a; ++b) {
        weights_[a][b] = weights_[b][a] = static_cast<Weight>(row[free_[b]].bandwidth * scale_ + 1);
      }
    }
  }

  /// Picks out the heaviest links of several GPUs at a time, by minima and maxima alone.
  void rank_links() {
    for (int first = 0; first < size_; first += kLanes) {
      std::array<Shorts, kMost> links;
      for (int b = 0; b < size_; ++b) links[b] = load_lanes<Shorts>(&weights_[b][first]);
      std::fill_n(&hopes_[0][first], kLanes, 0);
      for (int rank = 0; rank < count_ - 1; ++rank) {
        Shorts top = links[rank];
        for (int b = rank + 1; b < size_; ++b) {
          const Shorts link = links[b];
          links[b] = link < top ? link : top;
          top = link > top ? link : top;
        }
        for (int lane = 0; lane < kLanes; ++lane) {
          hopes_[rank + 1][first + lane] = hopes_[rank][first + lane] + top[lane];
        }
      }
    }
  }

  void find_twins(const Candidates& sorted) {
    taken_[kNoTwin] = true;
    elder_twin_.fill(kNoTwin);
    // Twins are of equal worth.
    const auto all = std::span(sorted).first(size_);
    if (std::ranges::adjacent_find(all, {}, worth_of) == all.end()) return;
    const GpuList firsts = first_twins(graph_, free_);
    std::array<std::uint8_t, kMost> youngest = elder_twin_;
    for (int gpu = 0; gpu < size_; ++gpu) {
      elder_twin_[gpu] = std::exchange(youngest[firsts[gpu]], gpu);
    }
  }

  /// Fills `left` more places from the first `size` of `sorted`. `sum` is twice the weight of those
  /// taken.
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than kMost.
  void branch(const Candidates& sorted, int size, int left, int sum) {
    // With all but one of the worthiest that are left.
    int bound = sum;
    for (int i = 0; i < left - 1; ++i) bound += worth_of(sorted[i]);
    for (int i = 0; i + left <= size && budget_ >= 0; ++i) {
      const int last = worth_of(sorted[i + left - 1]);
      if (bound + last < floor_) return;
      while (bound + worth_of(sorted[size - 1]) < floor_) --size;
      const int gpu = gpu_of(sorted[i]);
      const int worth = worth_of(sorted[i]);
      bound += last - worth;
      // Twins stay in rising order, so the elder has been passed over and would have done as well.
      if (!taken_[elder_twin_[gpu]]) continue;
      taken_[gpu] = true;
      if (left == 1) {
        settle();
      } else {
        descend(gpu, std::span(sorted).subspan(i + 1, size - i - 1), left - 1,
                sum + worth - hopes_[left - 1][gpu]);
      }
      taken_[gpu] = false;
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void descend(int gpu, std::span<const Candidate> rest, int left, int sum) {
    budget_ -= std::ssize(rest) + kBranchCost;
    Candidates next;
    int size = 0;
    Candidate top = 0;
    for (const Candidate old : rest) {
      const int other = gpu_of(old);
      const int change = 2 * weights_[gpu][other] + hopes_[left - 1][other] - hopes_[left][other];
      next[size] = old + change * kMost;
      top = std::max(top, next[size++]);
    }
    if (sum + left * worth_of(top) < floor_) return;
    Candidates sorted;
    sort_into(sorted, next, size);
    branch(sorted, size, left, sum);
  }

  /// Weights cannot tell close sets apart, so bandwidths decide.
  void settle() {
    budget_ -= std::int64_t{count_} * count_;
    std::array<std::uint16_t, kMost> gpus;
    std::size_t size = 0;
    for (int gpu = 0; gpu < size_; ++gpu) {
      gpus[size] = free_[gpu];
      size += static_cast<std::size_t>(taken_[gpu]);
    }
    const GpuSpan set(gpus.data(), size);
    keep_better(best_, set, pair_sum(graph_, set));
    floor_ = static_cast<int>(2 * best_.pair_sum * scale_);
  }

  const LinkGraph& graph_;
  GpuSpan free_;
  int size_;
  int count_;
  std::int64_t budget_;
  double scale_ = 0;
  /// Like `hopes_`, it is written only as far as it is read, which for few GPUs is very little.
  std::array<std::array<Weight, kMost + kLanes>, kMost> weights_;
  /// `hopes_[n][gpu]` is the sum of its n heaviest links.
  std::array<std::array<int, kMost + kLanes>, kMost> hopes_;
  /// The nearest twin of a lower number.
  std::array<std::uint8_t, kMost> elder_twin_;
  std::array<bool, kMost + 1> taken_{};
  /// No set below this `sum` can equal the best.
  int floor_ = 0;
  Subgraph best_;
};

}  // namespace

Subgraph branch_and_bound(const LinkGraph& graph, GpuSpan free, int count, std::int64_t& budget) {
  const std::int64_t tables = table_cost(std::ssize(free), count);
  if (free.size() > kMost || 2 * tables > budget) return {};
  budget -= tables;
  Search search(graph, free, count, budget);
  Subgraph best = search.run();
  budget = search.budget();
  return best;
}

}  // namespace berth
