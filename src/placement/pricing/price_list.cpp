#include "berth/placement/pricing/price_list.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "berth/placement/pricing/scarcity.hpp"

namespace berth::pricing {
namespace {

/// The part of what is in use that counts as supply when jobs leave as fast as they come: about
/// what leaves between two repricings.
constexpr double kRecycled = 0.04;
/// And the part that always does, so that a kind that is sold out keeps a finite price.
constexpr double kLeastSupply = 0.01;
/// A cluster whose last whole GPU has gone still looks to have room, in its holes, so jobs keep
/// coming. If nothing leaves, expect this many GPUs of them for each GPU in holes.
constexpr double kOverflow = 2;
/// Until workers are seen, each GPU is expected to want this part of its even share of the node.
constexpr double kPriorAppetite = 0.7;

Host per_gpu(const Kind& kind) {
  const auto divided = [&](auto amount) {
    return amount.is_unlimited() ? 0 : amount.real() / kind.gpus;
  };
  return {divided(kind.capacity.cpu), divided(kind.capacity.memory)};
}

}  // namespace

PriceList::PriceList(const Ledger& ledger, const Forecast& forecast)
    : index_(ledger.index()),
      catalog_(ledger.catalog()),
      tariffs_(catalog_.kinds().size()),
      holes_(catalog_.pools().size()),
      kind_of_(catalog_.kind_of()) {
  update(forecast);
}

void PriceList::update(const Forecast& forecast) {
  const double turnover = forecast.turnover();
  const auto on_offer = [recycled = kLeastSupply + turnover * kRecycled](double free, double all) {
    return free + recycled * (all - free);
  };
  IdVector<PoolId, HoleMarket> markets(holes_.size());
  IdVector<KindId, double> supply(tariffs_.size());
  double cpu = 0;
  index_.for_each([&](const Cohort& cohort) {
    const NodeState& node = cohort.state;
    const Kind& kind = catalog_.kinds()[node.kind];
    const auto nodes = static_cast<double>(cohort.size());
    for (const Share hole : node.holes) {
      markets[node.pool].holes.push_back({hole, nodes});
      markets[node.pool].overflow += (1 - turnover) * kOverflow * nodes * in_gpus(hole);
    }
    supply[node.kind] += nodes * on_offer(node.whole, kind.gpus);
    cpu += nodes * on_offer(node.free.cpu.real(), kind.capacity.cpu.real());
  });
  const double all_supply = std::reduce(supply.begin(), supply.end());

  const Scarcity scarcity(catalog_, forecast, supply);
  const BlockMarket blocks(catalog_, index_, forecast, all_supply);
  for (const KindId id : tariffs_.ids()) {
    const Kind& kind = catalog_.kinds()[id];
    tariffs_[id] = {kind.pool, scarcity.price(id), BlockPrices(kind, blocks)};
    markets[kind.pool].whole_gpus += supply[id];
  }
  add_buyers(markets, forecast, scarcity);
  for (const PoolId pool : holes_.ids()) holes_[pool].update(markets[pool], turnover);
  crumbs_ = CrumbPrices(forecast, all_supply / std::max(cpu, 1.0));
}

void PriceList::add_buyers(IdVector<PoolId, HoleMarket>& markets, const Forecast& forecast,
                           const Scarcity& scarcity) const {
  for (const Kind& kind : catalog_.kinds()) {
    if (kind.gpus == 0) continue;
    const double prior = kPriorGpus * kind.nodes * kind.gpus / forecast.cluster_gpus();
    markets[kind.pool].buyers.push_back({kWholeGpu, prior, prior * kPriorAppetite * per_gpu(kind)});
  }
  IdVector<PoolId, double> parts(markets.size());
  for (std::size_t position = 0; const auto& [ask, workers] : forecast.classes()) {
    for (const KindId id : tariffs_.ids()) parts[tariffs_[id].pool] += scarcity.part(position, id);
    for (const PoolId pool : parts.ids()) {
      const double there = workers * std::exchange(parts[pool], 0);
      if (there < 1e-9) continue;
      markets[pool].buyers.push_back(
          {ask->share(pool), there * ask->gpus(), there * Host::of(ask->resources)});
    }
    ++position;
  }
}

void PriceList::follow_split() {
  const auto tariffs = std::exchange(tariffs_, {});
  while (holes_.size() < catalog_.pools().size()) {
    const Pool& part = catalog_.pools()[static_cast<PoolId>(holes_.size())];
    holes_.add(holes_[tariffs[kind_of_[part.sample]].pool]);
  }
  for (const Kind& kind : catalog_.kinds()) {
    const Tariff& whole = tariffs[kind_of_[kind.sample]];
    tariffs_.add({kind.pool, whole.scarcity, whole.blocks});
  }
  kind_of_ = catalog_.kind_of();
}

}  // namespace berth::pricing
