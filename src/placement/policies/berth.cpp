// berth's own policy. A node is worth the GPU that it can still expect to sell, and a worker goes
// where that worth falls least. docs/policies.md explains the prices.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "berth/placement/policies/builtin.hpp"
#include "berth/placement/pricing/price_list.hpp"
#include "berth/placement/pricing/rings.hpp"
#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

using pricing::Host;
using pricing::Prospect;

// Repricing voids every cached cost, so it is spaced in step with the cluster's size: about 25
// times in one filling, and more often at first, while each job still teaches something. An event
// is an arrival or a start.
constexpr double kEventsPerGpu = 0.08;
constexpr double kLeastEvents = 400;

class Berth final : public Policy {
 public:
  explicit Berth(const PolicyContext& context)
      : catalog_(context.ledger.catalog()),
        forecast_(in_gpus(catalog_.cluster().gpu_capacity()), context.history),
        prices_(context.ledger, forecast_),
        rings_(catalog_) {
    rings_.update(forecast_);
  }

  double cost(const Cohort& cohort, const Ask& ask) override {
    return quote(cohort, *ask.rounded).cost;
  }

  const Ask* stand_in(const Ask& ask) override { return ask.rounded; }

  std::size_t pick_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) override {
    const Share hole = quote(cohort, ask).hole;
    return hole == kWholeGpu ? pick_whole_gpus(cohort, free, 1).front() : gpu_with(free, hole);
  }

  GpuList pick_whole_gpus(const Cohort& cohort, std::span<const Share> free, int count) override {
    Chooser* chooser = catalog_.kinds()[cohort.state.kind].chooser;
    if (!chooser) return first_whole_gpus(free, count);
    return chooser->choose(whole_gpus(free), count).ring.gpus;
  }

  double ring_lack(const NodeState& node, int gpus) override { return rings_.lack(node, gpus); }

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

  void on_new_pools() override {
    prices_.follow_split();
    appraisals_.forget();
  }

  bool revise() override {
    if (events_ < next_repricing_) return false;
    const double usual = std::max(kLeastEvents, kEventsPerGpu * forecast_.cluster_gpus());
    next_repricing_ = events_ + std::min(1 + events_ / 2, usual);
    forecast_.age();
    prices_.update(forecast_);
    rings_.update(forecast_);
    appraisals_.forget();
    return true;
  }

  PolicyLessons save() const override { return forecast_.save(catalog_); }

  void restore(const PolicyLessons& lessons, std::span<const Ask* const> asks) override {
    forecast_.restore(lessons, asks);
    next_repricing_ = events_;
  }

 private:
  /// A node as it stands.
  struct Appraisal {
    Host free;
    Prospect gpus;
    double worth = 0;
  };
  struct Quote {
    double cost;
    /// Where a share does least harm.
    Share hole;
  };

  Quote quote(const Cohort& cohort, const Ask& ask) {
    const NodeState& node = cohort.state;
    const pricing::PriceList::Tariff& tariff = prices_.tariff(node.kind);
    const pricing::HolePrices& holes = prices_.holes(node.pool);
    const auto worth = [&](const Prospect& gpus, int whole, Host free, int tenants) {
      return gpus.worth * sufficiency(free, gpus.want) + tariff.blocks.of(whole, free, tenants) -
             prices_.crumbs().of(free.cpu, gpus.worth);
    };
    const Appraisal& now = appraisals_.get(cohort, [&](Appraisal& it) {
      // Without its surplus, so that a few KiB do not outweigh a job's preferences.
      it.free = {std::max(node.free.cpu.real(), 0.0),
                 std::max((node.free.memory - node.surplus).real(), 0.0)};
      it.gpus = node.whole * holes.of_whole_gpu();
      for (const Share hole : node.holes) it.gpus += holes.of(hole);
      it.worth = worth(it.gpus, node.whole, it.free, node.tenants);
    });
    Host left = now.free - Host::of(ask.resources);
    left.memory = std::max(left.memory, 0.0);
    const auto cost_of_leaving = [&](const Prospect& gpus, int whole) {
      return tariff.scarcity * (now.worth - worth(gpus, whole, left, node.tenants + 1)) +
             rings_.cost(node, node.whole - whole);
    };

    const Share share = ask.share(node.pool);
    if (ask.gpus() == 0 || share == kWholeGpu) {
      const Prospect rest = now.gpus - ask.gpus() * holes.of_whole_gpu();
      return {cost_of_leaving(rest, node.whole - ask.gpus()), share};
    }
    Quote best{HUGE_VAL, {}};
    const auto consider = [&](Share hole, int whole) {
      const double cost =
          cost_of_leaving(now.gpus - holes.of(hole) + holes.of(hole - share), whole);
      if (cost < best.cost || best.hole == Share{}) best = {cost, hole};
    };
    for (const Share hole : node.holes) {
      if (hole >= share && hole != best.hole) consider(hole, node.whole);
    }
    if (node.whole > 0) consider(kWholeGpu, node.whole - 1);
    return best;
  }

  const Catalog& catalog_;
  pricing::Forecast forecast_;
  pricing::PriceList prices_;
  pricing::RingPrices rings_;
  CohortMemo<Appraisal> appraisals_;
  double events_ = 0;
  double next_repricing_ = 1;
};

}  // namespace

std::unique_ptr<Policy> make_berth(const PolicyContext& context) {
  return std::make_unique<Berth>(context);
}

}  // namespace berth
