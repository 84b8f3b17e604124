#pragma once

#include <span>
#include <vector>

#include "berth/placement/pricing/forecast.hpp"
#include "berth/placement/pricing/host.hpp"

namespace berth::pricing {

/// A class of multi-GPU workers, set against the room that there is for it.
struct BlockDemand {
  const Ask* ask = nullptr;
  /// Its part of all GPU volume.
  double volume = 0;
  /// Workers expected, over workers that fit now.
  double pressure = 0;
};

/// The heaviest multi-GPU classes, smallest workers first. `supply` is the GPU still to be sold.
std::vector<BlockDemand> block_demands(const Index& index, std::span<const WorkerClass> classes,
                                       double supply);

/// What whole GPUs are worth, over and above themselves, for being together on a node of one kind.
class BlockPrices {
 public:
  BlockPrices() = default;
  BlockPrices(const Kind& kind, std::span<const BlockDemand> demands, double turnover);

  double of(int whole, Host free, int tenants) const {
    double worth = per_pair_ * whole * whole + draining_ / (1 + tenants);
    for (const Block& block : blocks_) {
      if (block.gpus > static_cast<unsigned>(whole)) break;
      const unsigned count = static_cast<unsigned>(whole) / block.gpus;
      if (free.covers(block.asked)) worth += count * block.worth;
    }
    return worth;
  }

 private:
  struct Block {
    unsigned gpus;
    Host asked;
    double worth;
  };

  /// Smallest first.
  std::vector<Block> blocks_;
  double per_pair_ = 0;
  double draining_ = 0;
};

}  // namespace berth::pricing
