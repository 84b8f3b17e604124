#include "berth/topology/densest/greedy.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include <absl/container/fixed_array.h>

#include "berth/topology/densest/best_set.hpp"
#include "berth/topology/densest/lanes.hpp"

namespace berth {
namespace {

constexpr std::size_t kFloatLanes = sizeof(Floats) / sizeof(float);
constexpr float kBarred = -std::numeric_limits<float>::infinity();
/// A gain by a smaller factor may be a float's round-off.
constexpr float kLeastGain = 1 + 1e-5F;
/// A guard against round-off that looks like gain for ever. Two or three are usual.
constexpr int kMostRounds = 32;

// Fitted on noisy islands, for 8 of 72 GPUs and 64 of 1,024. The terms vary so that a walk does not
// go in circles.
constexpr double kSwapsForEachMember = 2.5;
constexpr std::size_t swaps_held(std::size_t swap) { return 1 + swap % 2; }
constexpr std::size_t swaps_barred(std::size_t swap) { return 3 + swap / 7 % 4; }

/// The bandwidths among the free GPUs, as shares of the largest degree, in rows of whole vectors.
/// Only the rows that are asked for are made, which in a large graph are few.
class Rows {
 public:
  Rows(const LinkGraph& graph, GpuSpan free)
      : graph_(graph),
        free_(free),
        degrees_((free.size() + kFloatLanes - 1) / kFloatLanes * kFloatLanes),
        rows_(free.size()),
        store_(free.size() * width()) {
    std::vector<double> degrees(free.size());
    for (std::size_t a = 0; a < free.size(); ++a) {
      const Link* links = &graph.link(free[a], 0);
      double degree = 0;
      for (std::size_t b = 0; b < a; ++b) {
        const double bandwidth = links[free[b]].bandwidth;
        degree += bandwidth;
        degrees[b] += bandwidth;
      }
      degrees[a] = degree;
    }
    scale_ = 1 / std::max(kLeastScale, std::ranges::max(degrees));
    std::ranges::transform(degrees, degrees_.begin(), [&](double sum) { return share(sum); });
  }

  std::size_t width() const { return degrees_.size(); }
  /// The sum of each GPU's links.
  std::span<const float> degrees() const { return degrees_; }

  std::span<const float> operator[](std::size_t gpu) {
    if (!rows_[gpu]) {
      float* row = &store_[width() * made_++];
      const Link* links = &graph_.link(free_[gpu], 0);
      for (std::size_t a = 0; a < free_.size(); ++a) row[a] = share(links[free_[a]].bandwidth);
      std::fill(row + free_.size(), row + width(), 0);
      rows_[gpu] = row;
    }
    return {rows_[gpu], width()};
  }

 private:
  float share(double bandwidth) const { return static_cast<float>(bandwidth * scale_); }

  const LinkGraph& graph_;
  GpuSpan free_;
  double scale_ = 0;
  std::vector<float> degrees_;
  std::vector<const float*> rows_;
  /// Not cleared, so what is not used is never touched.
  absl::FixedArray<float> store_;
  std::size_t made_ = 0;
};

/// A set that changes a GPU at a time, and the best that it has been. GPUs are known here by their
/// positions in `free`.
class Walk {
 public:
  Walk(const LinkGraph& graph, GpuSpan free, int count)
      : size_(free.size()),
        count_(count),
        rows_(graph, free),
        promise_(rows_.degrees().begin(), rows_.degrees().begin() + std::ssize(free)),
        gains_(rows_.width()),
        bars_(rows_.width(), kBarred) {}

  /// Starts anew, from a well-linked GPU that is far from the earlier starts.
  void grow() {
    const float fraction = static_cast<float>(count_) / static_cast<float>(size_);
    // A GPU is also credited with its links to the places yet to be filled, as if half were filled
    // at random. That leads the set on to the fullest node once it has used up another.
    const auto credit = [&](std::size_t gpu) { return fraction / 2 * rows_.degrees()[gpu]; };
    become({});
    for (std::size_t gpu = 0; gpu < size_; ++gpu) gains_[gpu] = credit(gpu);
    add(std::ranges::max_element(promise_) - promise_.begin());
    while (members_.size() < count_) add(best_outsider());
    for (std::size_t gpu = 0; gpu < size_; ++gpu) {
      gains_[gpu] -= credit(gpu);
      promise_[gpu] -= gains_[gpu] / fraction;
    }
    for (const std::uint16_t member : members_) {
      sum_ -= credit(member);
      promise_[member] -= 1;
    }
    remember();
  }

  /// Swaps the weakest member for the best outsider, even at a loss. Neither may change back at
  /// once, so the set climbs out of local optima.
  void wander() {
    const auto swaps = static_cast<std::size_t>(kSwapsForEachMember * static_cast<double>(count_));
    dropped_.clear();
    for (std::size_t swap = 0, freed = 0; swap < swaps; ++swap) {
      const std::size_t barred = std::min(size_ - count_ - 1, swaps_barred(swap));
      while (dropped_.size() - freed > barred) bars_[dropped_[freed++]] = 0;
      std::size_t weakest = 0;
      float least = gains_[members_[0]];
      for (std::size_t place = 1; place + swaps_held(swap) < count_; ++place) {
        weakest = gains_[members_[place]] < least ? place : weakest;
        least = std::min(least, gains_[members_[place]]);
      }
      dropped_.push_back(drop(weakest));
      add(best_outsider());
      remember();
    }
  }

  /// Goes back to the best set, and makes swaps that gain until there is none: 2-opt.
  GpuSpan settle() {
    for (int round = 0; round < kMostRounds; ++round) {
      become(best_);
      bool swapped = false;
      for (std::size_t i = 0; i < count_; ++i) {
        const std::uint16_t member = drop(0);
        const std::size_t rival = best_outsider();
        const bool gains = gains_[rival] > std::max(gains_[member], 0.0F) * kLeastGain;
        bars_[member] = 0;
        add(gains ? rival : member);
        swapped |= gains;
      }
      if (!swapped) break;
      best_ = members_;
    }
    return best_;
  }

 private:
  void become(GpuSpan gpus) {
    members_.clear();
    sum_ = 0;
    std::ranges::fill(gains_, 0);
    std::fill_n(bars_.begin(), size_, 0);
    for (const std::uint16_t gpu : gpus) add(gpu);
  }

  void add(std::size_t gpu) {
    sum_ += gains_[gpu];
    members_.push_back(static_cast<std::uint16_t>(gpu));
    bars_[gpu] = kBarred;
    count_links(gpu, std::plus());
  }

  /// It stays barred.
  std::uint16_t drop(std::size_t place) {
    const std::uint16_t gpu = members_[place];
    sum_ -= gains_[gpu];
    members_.erase(members_.begin() + static_cast<std::ptrdiff_t>(place));
    count_links(gpu, std::minus());
    return gpu;
  }

  void count_links(std::size_t gpu, auto operation) {
    const std::span<const float> row = rows_[gpu];
    for (std::size_t i = 0; i < row.size(); ++i) gains_[i] = operation(gains_[i], row[i]);
  }

  /// The lowest-numbered of equals.
  std::size_t best_outsider() const {
    Floats tops = Floats{} + kBarred;
    Ints where{};
    Ints gpus{0, 1, 2, 3};
    for (std::size_t first = 0; first < size_;
         first += kFloatLanes, gpus += static_cast<int>(kFloatLanes)) {
      const Floats gains = load_lanes<Floats>(&gains_[first]) + load_lanes<Floats>(&bars_[first]);
      where = gains > tops ? gpus : where;
      tops = gains > tops ? gains : tops;
    }
    const float top = std::max({tops[0], tops[1], tops[2], tops[3]});
    where = tops == top ? where : gpus;
    return std::min({where[0], where[1], where[2], where[3]});
  }

  void remember() {
    if (!best_.empty() && sum_ <= best_sum_ * kLeastGain) return;
    best_ = members_;
    best_sum_ = sum_;
  }

  std::size_t size_;
  std::size_t count_;
  Rows rows_;
  /// As a start: a GPU's degree, less its closeness to the sets grown so far.
  std::vector<float> promise_;
  /// Each GPU's links to the members.
  std::vector<float> gains_;
  /// `kBarred` for those that may not be added, and otherwise zero.
  std::vector<float> bars_;
  /// The newest last.
  std::vector<std::uint16_t> members_;
  std::vector<std::uint16_t> dropped_;
  double sum_ = 0;
  std::vector<std::uint16_t> best_;
  double best_sum_ = 0;
};

}  // namespace

Subgraph grow_and_swap(const LinkGraph& graph, GpuSpan free, int count, int starts) {
  Walk walk(graph, free, count);
  for (int start = 0; start < starts; ++start) {
    walk.grow();
    walk.wander();
  }
  Subgraph best;
  for (const std::uint16_t member : walk.settle()) best.gpus.push_back(free[member]);
  std::ranges::sort(best.gpus);
  best.pair_sum = pair_sum(graph, best.gpus);
  return best;
}

}  // namespace berth
