#include "berth/placement/pricing/rings.hpp"

#include <algorithm>
#include <map>

#include "berth/topology/chooser.hpp"

namespace berth::pricing {
namespace {

// These were set on generated churn. Results are flat from a third to three times each price.

/// The part of a ring's quality that is owed to being on NVLink at all. The rest is its bandwidth.
constexpr double kFabric = 0.8;
/// For each GPU of the worker's own ring, were it of no quality. That is all that the GPU is worth.
constexpr double kOwnRing = 1;
/// For each GPU of a ring that is left, were all demand for rings of that size.
constexpr double kLaterRing = 0.3;
/// A ring that is left counts as far as its quality is above this part of the idle machine's. A
/// poor one is thus best broken up, before some later worker has to take it.
constexpr double kPar = 0.5;
/// Of one size on one node: as many pairs as 8 GPUs make.
constexpr int kMostRings = 4;

/// One link of a kind that stands for the rest. Links that are not known are not held against it.
Path sample_path(const Kind& kind) {
  return kind.chooser && kind.gpus > 1 ? kind.chooser->graph().link(0, 1).path : Path::kUnstated;
}

/// From 0 to 1, of any ring on a kind that is not irregular.
double even_quality(const Kind& kind) {
  const Path path = sample_path(kind);
  return path == Path::kUnstated || is_fabric(path) ? 1 : 1 - kFabric;
}

struct Cut {
  /// From 0 to 1.
  double quality;
  GpuSet left;
};

/// What the chooser of an irregular kind does.
Cut cut(const Kind& kind, GpuSet free, int count) {
  const GpuList gpus = list_of(free);
  const double share = 1 - kind.chooser->shortfall(gpus, count);
  const Ring& ring = kind.chooser->choose(gpus, count).ring;
  const GpuSet left = free - set_of(ring.gpus);
  if (count == 1 || sample_path(kind) == Path::kUnstated) return {share, left};
  return {(ring.on_fabric ? kFabric : 0) + (1 - kFabric) * share, left};
}

}  // namespace

RingPrices::RingPrices(const Catalog& catalog) : catalog_(catalog) {
  double worst = 1;
  double best = 0;
  for (const Kind& kind : catalog.kinds()) {
    if (kind.gpus < 2) continue;
    worst = std::min(worst, kind.irregular ? 0 : even_quality(kind));
    best = std::max(best, even_quality(kind));
  }
  has_choice_ = worst < best;
}

void RingPrices::update(const Forecast& forecast) {
  if (!has_choice_) return;
  std::map<int, double> volumes;
  for (const WorkerClass& workers : forecast.classes()) {
    if (workers.ask->gpus() > 1) volumes[workers.ask->gpus()] += workers.gpus();
  }
  sizes_.clear();
  const double all = forecast.gpus();
  for (const auto& [gpus, volume] : volumes) {
    sizes_.push_back({gpus, kLaterRing * gpus * volume / all});
  }
  costs_.clear();
}

double RingPrices::lack(const NodeState& node, int count) const {
  const Kind& kind = catalog_.kinds()[node.kind];
  count = std::min(count, node.whole);
  if (!kind.irregular || count < 2) return 1 - even_quality(kind);
  return 1 - cut(kind, node.layout, count).quality;
}

double RingPrices::look_up(const NodeState& node, int count) {
  const Kind& kind = catalog_.kinds()[node.kind];
  const auto own = [count](double quality) {
    return count > 1 ? kOwnRing * count * (1 - quality) : 0;
  };
  if (!kind.irregular) {
    return own(even_quality(kind)) + even_worth(kind, node.whole) -
           even_worth(kind, node.whole - count);
  }
  const auto [entry, is_new] = costs_.try_emplace({kind.chooser, node.layout, count});
  if (is_new) {
    const auto [quality, left] = cut(kind, node.layout, count);
    entry->second = own(quality) + worth(kind, node.layout) - worth(kind, left);
  }
  return entry->second;
}

// In both of these, a worker that takes the whole node gets the same ring whatever came before.

double RingPrices::even_worth(const Kind& kind, int whole) const {
  double sum = 0;
  for (const auto& [gpus, each] : sizes_) {
    const int rings = std::min(whole / gpus, kMostRings);
    if (gpus < kind.gpus) sum += rings * each;
  }
  return sum * (1 - kPar) * even_quality(kind);
}

double RingPrices::worth(const Kind& kind, GpuSet free) const {
  double sum = 0;
  for (const auto& [gpus, each] : sizes_) {
    if (gpus >= kind.gpus || gpus > std::popcount(free)) break;
    const double par = kPar * cut(kind, all_gpus(kind.gpus), gpus).quality;
    Cut next{.quality = 0, .left = free};
    for (int ring = 0; ring < kMostRings && std::popcount(next.left) >= gpus; ++ring) {
      next = cut(kind, next.left, gpus);
      sum += each * (next.quality - par);
    }
  }
  return sum;
}

}  // namespace berth::pricing
