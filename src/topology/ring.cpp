#include "berth/topology/ring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "berth/topology/cycles.hpp"

namespace berth {
namespace {

/// Past this, a search for the widest single ring seldom ends within its budget.
constexpr std::size_t kMostSearched = 16;
/// Each pass of reversals costs the square of the size, and the first few do nearly all the good.
constexpr int kMostPasses = 6;

/// The links among some GPUs, by their positions. A ring is a list of those positions.
class Hops {
 public:
  Hops(const LinkGraph& graph, GpuSpan gpus) : graph_(graph), gpus_(gpus) {
    bandwidths_.reserve(size() * size());
    for (const auto a : gpus) {
      for (const auto b : gpus) bandwidths_.push_back(graph.link(a, b).bandwidth);
    }
  }

  std::size_t size() const { return gpus_.size(); }
  double operator()(std::size_t a, std::size_t b) const { return bandwidths_[a * size() + b]; }
  const Link& link(std::size_t a, std::size_t b) const { return graph_.link(gpus_[a], gpus_[b]); }

  double slowest(const GpuList& ring) const {
    double least = HUGE_VAL;
    for (auto from = ring.back(); const auto to : ring) {
      least = std::min(least, (*this)(std::exchange(from, to), to));
    }
    return least;
  }

  bool on_fabric(const GpuList& ring) const {
    return std::ranges::all_of(ring, [&, from = ring.back()](auto to) mutable {
      return is_fabric(link(std::exchange(from, to), to).path);
    });
  }

 private:
  const LinkGraph& graph_;
  GpuSpan gpus_;
  absl::InlinedVector<double, 64> bandwidths_;
};

/// No ring's slowest hop is faster than this: each GPU needs two links, and all must be joined.
double ceiling_of(const Hops& hops) {
  double ceiling = HUGE_VAL;
  // Prim's algorithm. `reach` is each GPU's best link into the tree, or below zero once in it.
  absl::InlinedVector<double, 16> reach(hops.size());
  for (std::size_t newest = 0, joined = 1;; ++joined) {
    reach[newest] = -1;
    double best = 0;
    double second = 0;
    for (std::size_t other = 0; other < hops.size(); ++other) {
      const double hop = hops(newest, other);
      second = std::max(second, std::min(best, hop));
      best = std::max(best, hop);
      if (reach[other] >= 0) reach[other] = std::max(reach[other], hop);
    }
    ceiling = std::min(ceiling, second);
    if (joined == hops.size()) return ceiling;
    newest = std::ranges::max_element(reach) - reach.begin();
    ceiling = std::min(ceiling, reach[newest]);
  }
}

void follow_fastest_links(const Hops& hops, GpuList& ring) {
  for (auto* next = ring.begin() + 1; next != ring.end(); ++next) {
    auto* best = std::ranges::max_element(next, ring.end(), {},
                                          [&](auto gpu) { return hops(next[-1], gpu); });
    std::rotate(next, best, best + 1);
  }
}

/// 2-opt: reverses a stretch if that speeds up a hop slower than `enough`, or else both hops' sum.
void reverse_stretches(const Hops& hops, GpuList& ring, double enough) {
  const auto merit = [&](double a, double b) { return std::pair(std::min({a, b, enough}), a + b); };
  bool changed = true;
  for (int pass = 0; pass < kMostPasses && std::exchange(changed, false); ++pass) {
    for (auto* first = ring.begin() + 1; first != ring.end(); ++first) {
      for (auto* last = first + 1; last != ring.end(); ++last) {
        const auto after = last + 1 == ring.end() ? ring.front() : last[1];
        if (merit(hops(first[-1], *last), hops(*first, after)) >
            merit(hops(first[-1], *first), hops(*last, after))) {
          std::reverse(first, last + 1);
          changed = true;
        }
      }
    }
  }
}

/// Makes `ring` the one whose slowest hop is fastest.
void widen(const Hops& hops, GpuList& ring, double ceiling) {
  follow_fastest_links(hops, ring);
  if (hops.slowest(ring) >= ceiling) return;
  reverse_stretches(hops, ring, ceiling);
  if (hops.size() > kMostSearched) return;
  Cycles cycles(hops.size());
  for (double slowest = 0; (slowest = hops.slowest(ring)) < ceiling;) {
    cycles.open([&](std::size_t a, std::size_t b) { return hops(a, b) > slowest ? 1 : 0; });
    if (!cycles.find(ring)) break;
  }
  reverse_stretches(hops, ring, hops.slowest(ring));
}

/// Replaces `ring`, whose GPUs are positions, if rings that share no lane carry more together.
void pack_lanes(const Hops& hops, Ring& ring, double ceiling) {
  double lane = HUGE_VAL;
  bool all_alike = true;
  for (std::size_t a = 0; a < hops.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const Link& link = hops.link(a, b);
      all_alike = all_alike && link == hops.link(0, 1);
      if (is_fabric(link.path) && link.bandwidth > 0) {
        lane = std::min(lane, link.bandwidth / std::max(link.lanes, 1));
      }
    }
  }
  if (lane > ceiling) return;
  // In a full mesh, turns at every order of the GPUs load all links evenly. Any other ring can at
  // least run both ways.
  if (ring.on_fabric) ring.bandwidth *= all_alike ? static_cast<double>(hops.size() - 1) : 2;
  if (all_alike || hops.size() > Cycles::kMostVertices) return;

  Cycles cycles(hops.size());
  cycles.open([&](std::size_t a, std::size_t b) {
    // The margin is for rounding, and the cap for a graph that states absurd bandwidths.
    const double lanes = std::min(hops(a, b) / lane + 1e-6, 64.0);
    return is_fabric(hops.link(a, b).path) ? static_cast<int>(lanes) : 0;
  });
  GpuList first;
  if (const double packed = lane * cycles.pack(first); packed > ring.bandwidth) {
    ring = {ring.on_fabric ? ring.gpus : first, packed, true};
  }
}

}  // namespace

Ring ring_through(const LinkGraph& graph, GpuSpan gpus) {
  GpuList sorted(gpus.begin(), gpus.end());
  if (gpus.size() < 2) return {sorted};
  std::ranges::sort(sorted);
  if (gpus.size() == 2) {
    const Link& link = graph.link(gpus[0], gpus[1]);
    return {sorted, link.bandwidth, is_fabric(link.path)};
  }
  const Hops hops(graph, sorted);
  const double ceiling = ceiling_of(hops);
  Ring ring{GpuList(gpus.size())};
  std::iota(ring.gpus.begin(), ring.gpus.end(), 0);
  widen(hops, ring.gpus, ceiling);
  ring.bandwidth = hops.slowest(ring.gpus);
  ring.on_fabric = hops.on_fabric(ring.gpus);
  if (!graph.switched) pack_lanes(hops, ring, ceiling);
  for (auto& gpu : ring.gpus) gpu = sorted[gpu];
  return ring;
}

}  // namespace berth
