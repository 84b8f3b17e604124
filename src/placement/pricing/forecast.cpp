#include "berth/placement/pricing/forecast.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace berth::pricing {
namespace {

/// Workers are remembered for a few fillings of the cluster, and for long enough to see rare sizes.
constexpr double kMemoryPerGpu = 5;
constexpr double kLeastMemory = 2000;
/// Turnover is judged over the last half a cluster's worth of starts.
constexpr double kTurnoverWindow = 0.5;
constexpr std::size_t kMostClasses = 512;

double memory_for(double cluster_gpus) {
  return std::max(kMemoryPerGpu * cluster_gpus, kLeastMemory);
}

/// Amounts within about a fifth of each other share a band: a float's exponent and two more bits.
int band(std::int64_t amount) { return std::bit_cast<int>(static_cast<float>(amount)) / (1 << 21); }

}  // namespace

Forecast::Forecast(double cluster_gpus, std::span<const Precedent> history)
    : cluster_gpus_(std::max(cluster_gpus, 1.0)) {
  double total = 0;
  for (const auto& [ask, workers] : history) total += static_cast<double>(workers);
  // However long the history, it weighs no more than what is remembered of the present.
  const double weight = std::min(1.0, memory_for(cluster_gpus_) / total);
  for (const auto& [ask, workers] : history) {
    if (ask->need->least_share != Need::kBarred) add(*ask, weight * static_cast<double>(workers));
  }
  new_workers_ = 0;
}

Forecast::Key Forecast::key_of(const Ask& ask) {
  return {ask.need->constraint,
          ask.gpus(),
          (1000 * ask.need->least_share) / kWholeGpu,
          band(ask.need->gpu_memory.count),
          band(ask.resources.cpu.count),
          band(ask.resources.memory.count) / 2};
}

void Forecast::add(const Ask& ask, double workers) {
  const auto [entry, is_new] = position_.try_emplace(key_of(ask), classes_.size());
  if (is_new) classes_.push_back({&ask});
  classes_[entry->second].workers += workers;
  new_workers_ += workers;
}

double Forecast::gpus() const {
  double total = kPriorGpus;
  for (const WorkerClass& workers : classes_) total += workers.gpus();
  return total;
}

void Forecast::age() {
  const double kept = 1 / (1 + std::exchange(new_workers_, 0) / memory_for(cluster_gpus_));
  for (WorkerClass& entry : classes_) entry.workers *= kept;
  if (classes_.size() > kMostClasses) keep_commonest();

  const double window = kTurnoverWindow * cluster_gpus_;
  if (started_gpus_ > window) {
    left_gpus_ *= window / started_gpus_;
    started_gpus_ = window;
  }
}

PolicyLessons Forecast::save(const Catalog& catalog) const {
  PolicyLessons lessons{{}, started_gpus_, left_gpus_};
  for (const auto& [ask, workers] : classes_) {
    lessons.workers.push_back({catalog.portable(*ask), workers});
  }
  return lessons;
}

void Forecast::restore(const PolicyLessons& lessons, std::span<const Ask* const> asks) {
  classes_.clear();
  position_.clear();
  for (std::size_t i = 0; i < asks.size(); ++i) {
    if (asks[i]->need->least_share != Need::kBarred) add(*asks[i], lessons.workers[i].count);
  }
  new_workers_ = 0;
  started_gpus_ = lessons.started_gpus;
  left_gpus_ = lessons.left_gpus;
}

void Forecast::keep_commonest() {
  std::ranges::stable_sort(classes_, std::greater{}, [](const WorkerClass& entry) {
    return entry.workers * std::max(entry.ask->gpus(), 1);
  });
  classes_.resize(kMostClasses);
  position_.clear();
  for (std::size_t i = 0; i < classes_.size(); ++i) position_[key_of(*classes_[i].ask)] = i;
}

}  // namespace berth::pricing
