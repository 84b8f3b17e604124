#include "berth/placement/pricing/blocks.hpp"

#include <algorithm>
#include <cmath>

namespace berth::pricing {
namespace {

/// Each class costs a step whenever a node is valued.
constexpr std::size_t kMostBuyers = 16;

// Both of the next two are for each GPU of a block that is in short supply. In a cluster that only
// fills, a broken block's GPUs are sold to small jobs, and little is lost unless it was among the
// largest. Where jobs leave, a block is sold over and over, and making one anew idles its GPUs for
// about a lifetime each.
constexpr double kBlockFilling = 0.1;
constexpr double kBlockTurning = 1;
/// The part of that which a block keeps while there are plenty.
constexpr double kBlockInPlenty = 0.004;

/// For each GPU of an empty node, whatever the demand. This is what makes whole GPUs pack as under
/// best fit. It only breaks ties until jobs leave.
constexpr double kTogetherFilling = 0.0008;
constexpr double kTogetherTurning = 0.03;
/// For each GPU of an empty node, where workers take whole GPUs: enough that a better match of CPU
/// or memory does not open a node, unless GPUs would be stranded. Shares need the choice that more
/// open nodes give, so it is gone once this part of the workers take them.
constexpr double kEmpty = 0.04;
constexpr double kSharingThatCounts = 0.05;
/// For each GPU of a node that is about to drain, were all demand for whole nodes. It applies as
/// far as workers are small: among larger ones an exact fit matters more than the count of tenants.
constexpr double kDraining = 0.2;

double cube(double x) { return x * x * x; }

}  // namespace

BlockMarket::BlockMarket(const Catalog& catalog, const Index& index, const Forecast& forecast,
                         double supply)
    : turnover(forecast.turnover()) {
  for (const Kind& kind : catalog.kinds()) largest_node = std::max(largest_node, kind.gpus);
  const double all_gpus = forecast.gpus();
  double all_workers = 1e-9;
  for (const WorkerClass& workers : forecast.classes()) {
    if (workers.ask->gpus() == 0) continue;
    all_workers += workers.workers;
    if (workers.ask->gpus() == 1) small += workers.workers;
    if (workers.ask->need->least_share < kWholeGpu) sharing += workers.workers;
    if (workers.ask->gpus() > 1) buyers.push_back({workers.ask, workers.gpus() / all_gpus});
  }
  small /= all_workers;
  sharing /= all_workers;
  std::ranges::stable_sort(buyers, std::greater{}, &Buyers::volume);
  buyers.resize(std::min(buyers.size(), kMostBuyers));
  std::ranges::stable_sort(buyers, {}, [](const Buyers& group) { return group.ask->gpus(); });

  for (Buyers& group : buyers) {
    std::int64_t room = 1;
    index.for_each_fit(*group.ask, 0, [&](const Cohort& cohort, NodeId, Stamp) {
      room += cohort.size() * cohort.state.room_for(*group.ask, kMaxGpusPerNode);
    });
    group.pressure = group.volume * supply / static_cast<double>(room * group.ask->gpus());
  }
}

BlockPrices::BlockPrices(const Kind& kind, const BlockMarket& market)
    : gpus_(kind.gpus),
      empty_(kEmpty * kind.gpus * kind.gpus / market.largest_node *
             std::max(1 - market.sharing / kSharingThatCounts, 0.0)),
      together_(std::lerp(kTogetherFilling, kTogetherTurning, market.turnover) /
                market.largest_node) {
  std::vector<BlockMarket::Buyers> served = market.buyers;
  std::erase_if(served, [empty = empty_state(kind)](const auto& group) {
    return group.pressure <= 0 || empty.obstacle_to(*group.ask) != Obstacle::kNone;
  });
  double whole_node_volume = 0;
  for (const auto& [ask, volume, own_pressure] : served) {
    const int gpus = ask->gpus();
    // Classes of one size compete for the same blocks, and share their worth.
    double pressure = 0;
    for (const auto& rival : served) pressure += rival.ask->gpus() == gpus ? rival.pressure : 0;
    const double shortage = kBlockInPlenty + cube(pressure) / (1 + cube(pressure));
    const double size = static_cast<double>(gpus) / market.largest_node;
    const double per_gpu = std::lerp(kBlockFilling * size * size, kBlockTurning, market.turnover);
    blocks_.push_back(
        {gpus, Host::of(ask->resources), gpus * per_gpu * shortage * own_pressure / pressure});
    whole_node_volume += volume * gpus / kind.gpus;
  }
  draining_ = market.turnover * kDraining * kind.gpus * std::sqrt(whole_node_volume) *
              std::pow(market.small, 4);
}

}  // namespace berth::pricing
