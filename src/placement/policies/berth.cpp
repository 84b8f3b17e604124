// berth's own policy. A node is worth the GPU that it can still expect to sell, and a worker goes
// where that worth falls least. docs/policies.md explains the prices.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "berth/placement/policies/builtin.hpp"
#include "berth/placement/pricing/blocks.hpp"
#include "berth/placement/pricing/crumbs.hpp"
#include "berth/placement/pricing/holes.hpp"
#include "berth/placement/pricing/scarcity.hpp"

namespace berth {
namespace {

using namespace pricing;

constexpr double kEventsPerGpu = 0.08;
constexpr double kLeastEvents = 300;
constexpr double kGrowth = 0.5;
constexpr double kRecycled = 0.5;
constexpr double kRecycledHoles = 0.1;
constexpr double kSupplyFloor = 0.01;
constexpr double kOverflow = 0.08;
constexpr double kOverflowChurn = 0.01;
constexpr double kPriorWorkers = 3;
constexpr double kCrumbGpu = 3.5;

class Berth final : public Policy {
 public:
  explicit Berth(const PolicyContext& context)
      : ledger_(context.ledger),
        catalog_(ledger_.catalog()),
        gpus_(in_gpus(catalog_.cluster().gpu_capacity())),
        forecast_(gpus_, context.history),
        holes_(catalog_.pools().size()),
        tariffs_(catalog_.kinds().size()),
        kind_of_(catalog_.kind_of()) {
    reprice();
  }

  double cost(const Cohort& cohort, const Ask& ask) override { return quote(cohort, ask).cost; }

  std::size_t pick_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) override {
    return gpu_with(free, quote(cohort, ask).hole);
  }

  std::string describe_cost(const Cohort& cohort, const Ask& ask) override {
    return fmt::format("it costs {:.3f} GPUs of future use", cost(cohort, ask));
  }

  void on_arrival(const Ask& ask, int workers) override {
    forecast_.add(ask, workers);
    ++events_;
  }
  void on_start(const Seat& seat) override {
    forecast_.started(seat);
    ++events_;
  }
  void on_departure(const Seat& seat) override { forecast_.left(seat); }

  /// Until the next repricing, the parts of a pool or kind keep its prices.
  void on_new_pools() override {
    const auto old_holes = std::exchange(holes_, {});
    const auto old_tariffs = std::exchange(tariffs_, {});
    for (const Pool& pool : catalog_.pools()) holes_.add(old_holes[old_tariffs[kind_of_[pool.sample]].pool]);
    for (const Kind& kind : catalog_.kinds()) tariffs_[tariffs_.add(old_tariffs[kind_of_[kind.sample]])].pool = kind.pool;
    kind_of_ = catalog_.kind_of();
    appraisals_.forget();
  }

  bool revise() override {
    if (events_ < next_repricing_) return false;
    next_repricing_ = events_ + std::min(1 + kGrowth * events_, std::max(kLeastEvents, kEventsPerGpu * gpus_));
    forecast_.age();
    reprice();
    return true;
  }

 private:
  /// The prices for one kind of node.
  struct Tariff {
    PoolId pool{};
    double scarcity = 1;
    BlockPrices blocks{};
  };
  /// A node as it stands.
  struct Appraisal {
    Prospect gpus;
    double worth = 0;
  };
  struct Quote {
    double cost;
    /// Where a share does least harm.
    Share hole;
  };

  double worth(const Tariff& tariff, const Prospect& gpus, int whole, Host free, int tenants) const {
    return gpus.worth * sufficiency(free, gpus.want) + tariff.blocks.of(whole, free, tenants) -
           crumbs_.of(free.cpu) / (1 + kCrumbGpu * gpus.worth);
  }

  Quote quote(const Cohort& cohort, const Ask& ask) {
    const NodeState& node = cohort.state;
    const Tariff& tariff = tariffs_[node.kind];
    const HolePrices& holes = holes_[node.pool];
    const Host free{std::max(node.free.cpu.real(), 0.0), std::max(node.free.memory.real(), 0.0)};
    const Appraisal& now = appraisals_.get(cohort, [&](Appraisal& appraisal) {
      appraisal.gpus = node.whole * holes.of_whole_gpu();
      for (const Share hole : node.holes) appraisal.gpus += holes.of(hole);
      appraisal.worth = worth(tariff, appraisal.gpus, node.whole, free, node.tenants);
    });
    const Host left = free - Host::of(ask.resources);
    const auto cost_of = [&](const Prospect& gpus, int whole) {
      return tariff.scarcity * (now.worth - worth(tariff, gpus, whole, left, node.tenants + 1));
    };

    const Share share = ask.share(node.pool);
    if (ask.gpus() == 0 || share == kWholeGpu) {
      return {cost_of(now.gpus - ask.gpus() * holes.of_whole_gpu(), node.whole - ask.gpus()), share};
    }
    Quote best{HUGE_VAL, {}};
    const auto consider = [&](Share hole, int whole) {
      const double cost = cost_of(now.gpus - holes.of(hole) + holes.of(hole - share), whole);
      if (cost < best.cost) best = {cost, hole};
    };
    for (const Share hole : node.holes) {
      if (hole >= share && hole != best.hole) consider(hole, node.whole);
    }
    if (node.whole > 0) consider(kWholeGpu, node.whole - 1);
    return best;
  }

  void reprice() {
    const double turnover = forecast_.turnover();
    const std::span<const WorkerClass> classes = forecast_.classes();
    IdVector<PoolId, HoleMarket> markets(catalog_.pools().size());
    IdVector<KindId, double> supply(catalog_.kinds().size());
    double cpu = 0;
    ledger_.index().for_each([&](const Cohort& cohort) {
      const NodeState& node = cohort.state;
      const Kind& kind = catalog_.kinds()[node.kind];
      const auto nodes = static_cast<double>(cohort.size());
      auto& holes = markets[node.pool].holes;
      for (const Share hole : node.holes) holes[cell_of(hole)] += nodes;
      holes[kCells] += nodes * (node.whole + turnover * kRecycledHoles * kind.gpus);
      supply[node.kind] += nodes * (node.whole + turnover * kRecycled * (kind.gpus - node.whole) + kSupplyFloor * kind.gpus);
      cpu += nodes * (node.free.cpu.real() + turnover * kRecycled * (kind.capacity.cpu - node.free.cpu).real());
    });
    const double all_supply = std::reduce(supply.begin(), supply.end());

    const Scarcity scarcity(catalog_, classes, supply);
    const std::vector<BlockDemand> blocks = block_demands(ledger_.index(), classes, all_supply);
    for (std::size_t k = 0; k < tariffs_.size(); ++k) {
      const auto id = static_cast<KindId>(k);
      const Kind& kind = catalog_.kinds()[id];
      tariffs_[id] = {kind.pool, scarcity.price(id), BlockPrices(kind, blocks, turnover)};
      HoleMarket& market = markets[kind.pool];
      market.overflow += (kOverflow + turnover * (kOverflowChurn - kOverflow)) * kind.nodes * kind.gpus;
      const double prior = kPriorWorkers * kind.nodes * kind.gpus / std::max(gpus_, 1.0);
      if (prior > 0) {
        const auto per_gpu = [&](auto amount) { return amount.is_unlimited() ? 0 : amount.real() / kind.gpus; };
        market.workers[kCells] += prior;
        market.asked[kCells] += prior * 0.7 * Host{per_gpu(kind.capacity.cpu), per_gpu(kind.capacity.memory)};
      }
      for (std::size_t c = 0; c < classes.size(); ++c) {
        const double workers = classes[c].workers * scarcity.part(c, id);
        if (workers <= 0) continue;
        const Ask& ask = *classes[c].ask;
        const std::size_t cell = std::max<std::size_t>(cell_of(ask.share(kind.pool)), 1);
        market.workers[cell] += workers * ask.gpus();
        market.asked[cell] += workers * Host::of(ask.resources);
      }
    }
    for (std::size_t p = 0; p < holes_.size(); ++p) holes_[static_cast<PoolId>(p)].update(markets[static_cast<PoolId>(p)]);
    crumbs_ = all_supply > 0 ? CrumbPrices(classes, std::max(cpu, 1.0) / all_supply) : CrumbPrices();
    appraisals_.forget();
  }

  const Ledger& ledger_;
  const Catalog& catalog_;
  double gpus_;
  Forecast forecast_;
  double events_ = 0;
  double next_repricing_ = 1;

  IdVector<PoolId, HolePrices> holes_;
  IdVector<KindId, Tariff> tariffs_;
  IdVector<NodeId, KindId> kind_of_;
  CrumbPrices crumbs_;
  CohortMemo<Appraisal> appraisals_;
};

}  // namespace

std::unique_ptr<Policy> make_berth(const PolicyContext& context) {
  return std::make_unique<Berth>(context);
}

}  // namespace berth
