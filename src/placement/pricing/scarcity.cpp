#include "berth/placement/pricing/scarcity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "berth/placement/pricing/host.hpp"

namespace berth::pricing {
namespace {

/// Where a kind is oversubscribed no balance exists, and its price grows with every round. So the
/// number of rounds, with the power, sets how much dearer it gets.
constexpr int kBalancings = 8;
/// A kind that is dearer by this part draws workers e times less.
constexpr double kPricePower = 0.15;
/// Where jobs leave, a kind that is sold out is soon on offer again, and less is at stake.
constexpr double kPowerTurning = 0.035;
constexpr double kMostLog = 16;
/// A kind suits a worker half as well when its GPUs come with only this part of what it asks for.
constexpr double kHalfSuited = 0.6;

double power_for(const Forecast& forecast) {
  // Requests in GPU memory make a larger card dearer for good, whether or not jobs leave.
  const double all_gpus = forecast.gpus();
  double by_memory = 0;
  for (const WorkerClass& workers : forecast.classes()) {
    if (workers.ask->need->gpu_memory > Bytes{}) by_memory += workers.gpus() / all_gpus;
  }
  return std::lerp(kPricePower, kPowerTurning,
                   forecast.turnover() * (1 - std::sqrt(std::min(by_memory, 1.0))));
}

/// `gpus` is the volume of one such worker there.
double suitability(const Kind& kind, const Ask& ask, double gpus) {
  // A request in GPU memory takes more of a smaller card, and that repels as a higher price does.
  const double bulk = ask.share(kind.pool).real() / ask.need->least_share.real();
  return sufficiency(gpus / kind.gpus * Host::of(kind.capacity),
                     kHalfSuited * Host::of(ask.resources)) /
         (bulk > 1 ? std::pow(bulk, 1 / kPricePower) : 1);
}

}  // namespace

Scarcity::Scarcity(const Catalog& catalog, const Forecast& forecast,
                   const IdVector<KindId, double>& supply)
    : kinds_(supply.size()),
      power_(power_for(forecast)),
      suits_(forecast.classes().size() * kinds_),
      pull_(supply.begin(), supply.end()),
      log_price_(kinds_),
      spread_(forecast.classes().size()) {
  const std::span<const WorkerClass> classes = forecast.classes();
  std::vector<double> volumes(suits_.size());
  for (std::size_t k = 0; k < kinds_; ++k) {
    const Kind& kind = catalog.kinds()[static_cast<KindId>(k)];
    const NodeState empty = empty_state(kind);
    for (std::size_t c = 0; c < classes.size(); ++c) {
      const auto& [ask, workers] = classes[c];
      if (ask->gpus() == 0 || empty.obstacle_to(*ask) != Obstacle::kNone) continue;
      const double gpus = ask->gpus() * in_gpus(ask->share(kind.pool));
      suits_[c * kinds_ + k] = suitability(kind, *ask, gpus);
      volumes[c * kinds_ + k] = suits_[c * kinds_ + k] * workers * gpus;
    }
  }
  balance(volumes, supply);
}

/// Sinkhorn's iteration: spread each class over the kinds, then weaken the pull of each kind that
/// got more than its share.
void Scarcity::balance(const std::vector<double>& volumes, const IdVector<KindId, double>& supply) {
  const double all_supply = std::reduce(supply.begin(), supply.end());
  if (all_supply <= 0) return;
  std::vector<double> load(kinds_);
  for (int round = 0;; ++round) {
    std::ranges::fill(load, kPriorGpus / std::reduce(pull_.begin(), pull_.end()));
    for (std::size_t c = 0; c < spread_.size(); ++c) {
      const double pull =
          std::transform_reduce(pull_.begin(), pull_.end(), &suits_[c * kinds_], 0.0);
      spread_[c] = pull > 0 ? 1 / pull : 0;
      for (std::size_t k = 0; k < kinds_; ++k) load[k] += volumes[c * kinds_ + k] * spread_[c];
    }
    if (round == kBalancings) break;
    const double all_load = std::transform_reduce(load.begin(), load.end(), pull_.begin(), 0.0);
    for (std::size_t k = 0; k < kinds_; ++k) {
      if (pull_[k] > 0)
        pull_[k] = supply[static_cast<KindId>(k)] * all_load / (all_supply * load[k]);
    }
  }

  for (std::size_t k = 0; k < kinds_; ++k) {
    if (pull_[k] > 0) log_price_[k] = std::log(supply[static_cast<KindId>(k)] / pull_[k]);
  }
  const double typical =
      std::transform_reduce(supply.begin(), supply.end(), log_price_.begin(), 0.0) / all_supply;
  for (double& log_price : log_price_) log_price -= typical;
}

double Scarcity::price(KindId kind) const {
  return std::exp(power_ * std::clamp(log_price_[index_of(kind)], -kMostLog, kMostLog));
}

}  // namespace berth::pricing
