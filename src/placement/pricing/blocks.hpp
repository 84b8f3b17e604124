#pragma once

#include <vector>

#include "berth/placement/pricing/forecast.hpp"
#include "berth/placement/pricing/host.hpp"

namespace berth::pricing {

/// The multi-GPU workers expected, set against the room that there is for them.
struct BlockMarket {
  struct Buyers {
    const Ask* ask = nullptr;
    /// Their part of all GPU volume.
    double volume = 0;
    /// How many are expected, over how many fit now.
    double pressure = 0;
  };

  /// `supply` is the number of GPUs still to be sold.
  BlockMarket(const Catalog& catalog, const Index& index, const Forecast& forecast, double supply);

  /// The classes of most volume, smallest workers first.
  std::vector<Buyers> buyers;
  double turnover;
  int largest_node = 1;
  /// The part of all GPU workers that take one GPU or less, and the part that take less.
  double small = 0;
  double sharing = 0;
};

/// What whole GPUs are worth, over and above themselves, for being together on a node of one kind.
class BlockPrices {
 public:
  BlockPrices() = default;
  BlockPrices(const Kind& kind, const BlockMarket& market);

  double of(int whole, Host free, int tenants) const {
    // A node with n tenants loses its last in 1 + 1/2 + ... + 1/n lifetimes. The more it has, the
    // less one more matters.
    double worth = together_ * whole * whole + draining_ / (1 + tenants);
    if (whole == gpus_) worth += empty_;
    for (const Block& block : blocks_) {
      if (block.gpus > whole) break;
      const int count = whole / block.gpus;
      if (free.covers(block.asked)) worth += count * block.worth;
    }
    return worth;
  }

 private:
  struct Block {
    int gpus;
    Host asked;
    double worth;
  };

  /// Smallest first.
  std::vector<Block> blocks_;
  int gpus_ = 0;
  double empty_ = 0;
  double together_ = 0;
  double draining_ = 0;
};

}  // namespace berth::pricing
