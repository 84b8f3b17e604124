#include "berth/topology/cycles.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

namespace berth {

void Cycles::open(absl::FunctionRef<int(std::size_t, std::size_t)> lanes) {
  lanes_.assign(size_ * size_, 0);
  exits_.assign(size_, 0);
  for (std::size_t a = 0; a < size_; ++a) {
    for (std::size_t b = 0; b < size_; ++b) use(a, b, a == b ? 0 : -lanes(a, b));
  }
}

int Cycles::pack(GpuList& cycle) {
  int fewest = std::numeric_limits<int>::max();
  for (const int* row = lanes_.begin(); row != lanes_.end(); row += size_) {
    fewest = std::min(fewest, std::reduce(row, row + size_));
  }
  return pack_up_to(fewest, cycle);
}

int Cycles::pack_up_to(int enough, GpuList& cycle) {
  if (std::ranges::any_of(exits_, [](Set exits) { return std::popcount(exits) < 2; })) return 0;
  enough_ = enough;
  most_ = 0;
  path_.assign(size_, 0);
  begin_cycle(0, 1);
  if (most_ > 0) cycle = best_;
  return most_;
}

/// Every cycle starts at vertex 0, and a packing lists them in order of their second vertex.
// NOLINTNEXTLINE(misc-no-recursion): a level for each lane in use, and within the budget.
void Cycles::begin_cycle(int packed, std::size_t least_second) {
  if (packed > most_) {
    most_ = packed;
    best_ = path_;
  }
  const Set others = (~Set{0} >> (kMostVertices - size_)) - 1;
  for (std::size_t second = least_second; second < size_ && !is_done(); ++second) {
    if (packed + std::reduce(lanes_.begin() + second, lanes_.begin() + size_) <= most_) return;
    if (lanes_[second] == 0) continue;
    use(0, second, 1);
    extend(packed, second, second, others & ~(Set{1} << second));
    use(0, second, -1);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
void Cycles::extend(int packed, std::size_t second, std::size_t last, Set unvisited) {
  --steps_;
  if (packed == 0) path_[size_ - 1 - std::popcount(unvisited)] = last;
  for (Set next = exits_[last] & (unvisited == 0 ? 1 : unvisited); next != 0 && !is_done();
       next &= next - 1) {
    const auto to = static_cast<std::size_t>(std::countr_zero(next));
    use(last, to, 1);
    if (to == 0) {
      begin_cycle(packed + 1, second);
    } else {
      extend(packed, second, to, unvisited & ~(Set{1} << to));
    }
    use(last, to, -1);
  }
}

void Cycles::use(std::size_t from, std::size_t to, int lanes) {
  const bool is_open = (lanes_[from * size_ + to] -= lanes) > 0;
  exits_[from] = (exits_[from] & ~(Set{1} << to)) | (is_open ? Set{1} << to : 0);
}

}  // namespace berth
