#include "berth/placement/pricing/scarcity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "berth/placement/pricing/host.hpp"

namespace berth::pricing {
namespace {

constexpr double kBalancings = 8;
constexpr double kPriorGpus = 6;
constexpr double kScarcityWeight = 0.1;
constexpr double kMostLog = 4;
constexpr double kSuitCpu = 1.1;
constexpr double kSuitMemory = 0.5;

double suitability(const Kind& kind, const NodeState& empty, const WorkerClass& workers) {
  if (workers.ask->gpus() == 0 || empty.obstacle_to(*workers.ask) != Obstacle::kNone) return 0;
  const Host asked = Host::of(workers.ask->resources);
  return sufficiency(workers.gpus_on(kind.pool) / kind.gpus * Host::of(kind.capacity),
                     {kSuitCpu * asked.cpu, kSuitMemory * asked.memory});
}

}  // namespace

Scarcity::Scarcity(const Catalog& catalog, std::span<const WorkerClass> classes,
                   const IdVector<KindId, double>& supply)
    : kinds_(supply.size()),
      suits_(classes.size() * kinds_),
      pull_(supply.begin(), supply.end()),
      log_price_(kinds_),
      spread_(classes.size()) {
  std::vector<double> volumes(suits_.size());
  for (std::size_t k = 0; k < kinds_; ++k) {
    const Kind& kind = catalog.kinds()[static_cast<KindId>(k)];
    const NodeState empty = empty_state(kind);
    for (std::size_t c = 0; c < classes.size(); ++c) {
      const double suits = suits_[c * kinds_ + k] = suitability(kind, empty, classes[c]);
      if (suits > 0) volumes[c * kinds_ + k] = suits * classes[c].workers * classes[c].gpus_on(kind.pool);
    }
  }
  const double all_supply = std::reduce(supply.begin(), supply.end());
  if (all_supply <= 0) return;

  // Sinkhorn's iteration: spread each class over the kinds, then weaken the pull of each kind that
  // got more than its share.
  std::vector<double> load(kinds_);
  for (int round = 0;; ++round) {
    std::ranges::fill(load, kPriorGpus / std::reduce(pull_.begin(), pull_.end()));
    for (std::size_t c = 0; c < classes.size(); ++c) {
      const double pull = std::transform_reduce(pull_.begin(), pull_.end(), &suits_[c * kinds_], 0.0);
      spread_[c] = pull > 0 ? 1 / pull : 0;
      for (std::size_t k = 0; k < kinds_; ++k) load[k] += volumes[c * kinds_ + k] * spread_[c];
    }
    if (round >= kBalancings) break;
    const double all_load = std::transform_reduce(load.begin(), load.end(), pull_.begin(), 0.0);
    for (std::size_t k = 0; k < kinds_; ++k) {
      if (pull_[k] > 0) pull_[k] = supply[static_cast<KindId>(k)] * all_load / (all_supply * load[k]);
    }
  }

  for (std::size_t k = 0; k < kinds_; ++k) {
    if (pull_[k] > 0) log_price_[k] = std::log(supply[static_cast<KindId>(k)] / pull_[k]);
  }
  const double typical = std::transform_reduce(supply.begin(), supply.end(), log_price_.begin(), 0.0) / all_supply;
  for (double& log_price : log_price_) log_price -= typical;
}

double Scarcity::price(KindId kind) const {
  return std::exp(kScarcityWeight * std::clamp(log_price_[index_of(kind)], -kMostLog, kMostLog));
}

}  // namespace berth::pricing
