#include "berth/placement/pricing/blocks.hpp"

#include <algorithm>
#include <cmath>

namespace berth::pricing {
namespace {

constexpr std::size_t kMostBlockClasses = 16;
constexpr double kTogether = 0.0001;
constexpr double kTogetherChurn = 0.001;
constexpr double kBlockWorth = 2;
constexpr double kBlockChurn = 1;
constexpr double kBlockPower = 2.5;
constexpr double kPowerChurn = 1;
constexpr double kHalfPressure = 2;
constexpr double kSteep = 3;
constexpr double kBlockFloor = 0.01;
constexpr double kDrain = 0.3;
constexpr double kDrainPower = 0.5;
constexpr double kVolumePower = 0.01;

}  // namespace

std::vector<BlockDemand> block_demands(const Index& index, std::span<const WorkerClass> classes,
                                       double supply) {
  std::vector<BlockDemand> demands;
  double total = 6;
  for (const auto& [ask, workers] : classes) {
    const double volume = workers * ask->gpus() * in_gpus(ask->need->least_share);
    total += volume;
    if (ask->gpus() > 1) demands.push_back({ask, volume});
  }
  std::ranges::stable_sort(demands, std::greater{}, &BlockDemand::volume);
  demands.resize(std::min(demands.size(), kMostBlockClasses));
  std::ranges::stable_sort(demands, {}, [](const BlockDemand& d) { return d.ask->gpus(); });

  for (BlockDemand& demand : demands) {
    std::int64_t room = 1;
    index.for_each_fit(*demand.ask, 0, [&](const Cohort& cohort, NodeId, Stamp) {
      room += cohort.size() * cohort.state.room_for(*demand.ask, kMaxGpusPerNode);
    });
    demand.volume /= total;
    demand.pressure = demand.volume * supply / static_cast<double>(room * demand.ask->gpus());
  }
  return demands;
}

BlockPrices::BlockPrices(const Kind& kind, std::span<const BlockDemand> demands, double turnover)
    : per_pair_(kTogether + turnover * kTogetherChurn) {
  const NodeState empty = empty_state(kind);
  std::vector<BlockDemand> served;
  std::ranges::copy_if(demands, std::back_inserter(served), [&](const BlockDemand& demand) {
    return demand.pressure > 0 && empty.obstacle_to(*demand.ask) == Obstacle::kNone;
  });
  double big = 0;
  for (const BlockDemand& demand : served) {
    const int gpus = demand.ask->gpus();
    double pressure = 0;
    double volume = 0;
    for (const BlockDemand& rival : served) if (rival.ask->gpus() == gpus) {pressure += rival.pressure; volume += rival.volume;}
    const double shortage = kBlockFloor + 1 / (1 + std::pow(kHalfPressure / pressure, kSteep));
    const double worth = (kBlockWorth + turnover * (kBlockChurn - kBlockWorth)) * std::pow(gpus / 8.0, kBlockPower + turnover * (kPowerChurn - kBlockPower)) * shortage * std::pow(volume, turnover * kVolumePower);
    blocks_.push_back({static_cast<unsigned>(gpus), Host::of(demand.ask->resources), worth * demand.pressure / pressure});
    big += demand.volume * gpus / kind.gpus;
  }
  draining_ = turnover * kDrain * kind.gpus / 8 * std::pow(big, kDrainPower);
}

}  // namespace berth::pricing
