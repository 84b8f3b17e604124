#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/placement/policy.hpp"

namespace berth::pricing {

/// Every estimate starts from so many GPUs' worth of imagined workers, which take one whole GPU of
/// any kind. The first few real ones then cannot swing the prices.
inline constexpr double kPriorGpus = 3;

/// Workers that ask for nearly the same. One of them stands for all.
struct WorkerClass {
  const Ask* ask = nullptr;
  double workers = 0;

  double gpus() const { return workers * ask->gpus() * in_gpus(ask->need->least_share); }
};

/// What is likely to come: more of what has come lately.
class Forecast {
 public:
  Forecast(double cluster_gpus, std::span<const Precedent> history);

  void add(const Ask& ask, double workers);
  void started(const Seat& seat) { started_gpus_ += in_gpus(seat.gpu_volume()); }
  void left(const Seat& seat) { left_gpus_ += in_gpus(seat.gpu_volume()); }

  /// Lets the past fade by as much as has happened since the last call.
  void age();

  PolicyLessons save(const Catalog& catalog) const;
  /// See `Policy::restore`.
  void restore(const PolicyLessons& lessons, std::span<const Ask* const> asks);

  /// A bounded number, whatever the workload.
  std::span<const WorkerClass> classes() const { return classes_; }

  /// The volume of those classes and of the prior.
  double gpus() const;
  /// At least 1.
  double cluster_gpus() const { return cluster_gpus_; }

  /// How much of the GPU lately handed out has been offset by departures: 0 while the cluster only
  /// fills, and 1 in a steady state.
  double turnover() const {
    return started_gpus_ > 0 ? std::min(left_gpus_ / started_gpus_, 1.0) : 0;
  }

 private:
  using Key = std::tuple<std::size_t, int, std::int64_t, int, int, int>;

  static Key key_of(const Ask& ask);
  void keep_commonest();

  double cluster_gpus_;
  std::vector<WorkerClass> classes_;
  absl::flat_hash_map<Key, std::size_t> position_;
  double new_workers_ = 0;
  double started_gpus_ = 0;
  double left_gpus_ = 0;
};

}  // namespace berth::pricing
