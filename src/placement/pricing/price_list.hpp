#pragma once

#include "berth/placement/pricing/blocks.hpp"
#include "berth/placement/pricing/crumbs.hpp"
#include "berth/placement/pricing/holes.hpp"

namespace berth::pricing {

class Scarcity;

/// All the prices in force, worked out from a forecast and from what is free.
class PriceList {
 public:
  /// The prices for one kind of node.
  struct Tariff {
    PoolId pool{};
    /// Scales all that a node of this kind is worth.
    double scarcity = 1;
    BlockPrices blocks{};
  };

  /// `ledger` must outlive the list.
  PriceList(const Ledger& ledger, const Forecast& forecast);

  void update(const Forecast& forecast);
  /// Pools have split. Until the next update, the parts keep the prices of the whole.
  void follow_split();

  const Tariff& tariff(KindId kind) const { return tariffs_[kind]; }
  const HolePrices& holes(PoolId pool) const { return holes_[pool]; }
  const CrumbPrices& crumbs() const { return crumbs_; }

 private:
  void add_buyers(IdVector<PoolId, HoleMarket>& markets, const Forecast& forecast,
                  const Scarcity& scarcity) const;

  const Index& index_;
  const Catalog& catalog_;
  IdVector<KindId, Tariff> tariffs_;
  IdVector<PoolId, HolePrices> holes_;
  CrumbPrices crumbs_;
  /// As the tariffs number them.
  IdVector<NodeId, KindId> kind_of_;
};

}  // namespace berth::pricing
