#include "berth/topology/densest/branch_and_bound.hpp"

#include <algorithm>
#include <array>

#include "berth/topology/densest/best_set.hpp"
#include "berth/topology/twins.hpp"

namespace berth {
namespace {

constexpr int kMost = kMostSearched;
using Row = std::array<std::int32_t, kMost>;

class Search {
 public:
  Search(const LinkGraph& graph, GpuSpan free, int count, std::int64_t& budget)
      : graph_(graph),
        free_(free),
        size_(static_cast<int>(free.size())),
        count_(count),
        budget_(budget) {
    double heaviest = 0;
    for (int a = 0; a < size_; ++a) {
      for (int b = 0; b < a; ++b)
        heaviest = std::max(heaviest, graph.link(free[a], free[b]).bandwidth);
    }
    scale_ = heaviest > 0 ? (1 << 22) / count / heaviest : 0;
    for (int a = 0; a < size_; ++a) {
      Row sorted;
      for (int b = 0; b < size_; ++b) {
        sorted[b] = weights_[a][b] =
            static_cast<std::int32_t>(graph.link(free[a], free[b]).bandwidth * scale_) + 1;
      }
      std::sort(sorted.begin(), sorted.begin() + size_, std::greater());
      hopes_[0][a] = 0;
      for (int more = 1; more < count; ++more)
        hopes_[more][a] = hopes_[more - 1][a] + sorted[more - 1];
    }
    const GpuList firsts = first_twins(graph, free);
    Row last;
    for (int a = 0; a < size_; ++a) {
      elder_[a] = firsts[a] == a ? kMost : last[firsts[a]];
      last[firsts[a]] = a;
    }
    taken_[kMost] = true;
  }

  Subgraph run() {
    Row keys;
    for (int a = 0; a < size_; ++a) keys[a] = key(hopes_[count_ - 1][a], a);
    visit(keys, size_, Row{}, count_, 0);
    best_.exact = budget_ >= 0;
    return best_;
  }

 private:
  static std::int32_t key(std::int32_t worth, int gpu) { return worth * kMost + kMost - 1 - gpu; }

  void visit(Row& keys, int size, const Row& gains, int left, std::int32_t sum) {
    if (left == 0) {
      GpuList gpus;
      for (int a = 0; a < size_; ++a) {
        if (taken_[a]) gpus.push_back(free_[a]);
      }
      keep_better(best_, gpus, pair_sum(graph_, gpus));
      floor_ = static_cast<std::int32_t>(2 * best_.pair_sum * scale_);
      return;
    }
    std::sort(keys.begin(), keys.begin() + size, std::greater());
    for (int i = 0; i + left <= size && budget_ >= 0; ++i) {
      std::int32_t bound = sum;
      for (int j = i; j < i + left; ++j) bound += keys[j] / kMost;
      if (bound < floor_) return;
      const int gpu = kMost - 1 - keys[i] % kMost;
      if (!taken_[elder_[gpu]]) continue;
      budget_ -= size;
      Row next_keys;
      Row next_gains;
      int next = 0;
      for (int j = i + 1; j < size && left > 1; ++j) {
        const int other = kMost - 1 - keys[j] % kMost;
        next_gains[other] = gains[other] + 2 * weights_[gpu][other];
        next_keys[next++] = key(next_gains[other] + hopes_[left - 2][other], other);
      }
      taken_[gpu] = true;
      visit(next_keys, next, next_gains, left - 1, sum + gains[gpu]);
      taken_[gpu] = false;
    }
  }

  const LinkGraph& graph_;
  GpuSpan free_;
  int size_;
  int count_;
  std::int64_t& budget_;
  double scale_ = 0;
  std::array<Row, kMost> weights_;
  std::array<Row, kMost> hopes_;
  Row elder_;
  std::array<bool, kMost + 1> taken_{};
  std::int32_t floor_ = 0;
  Subgraph best_;
};

}  // namespace

Subgraph branch_and_bound(const LinkGraph& graph, GpuSpan free, int count, std::int64_t& budget) {
  return Search(graph, free, count, budget).run();
}

}  // namespace berth
