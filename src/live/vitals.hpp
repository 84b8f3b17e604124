#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "berth/live/trial.hpp"

namespace berth::live {

/// The state of the nodes that a driver schedules, and of its queue.
struct Census {
  std::int64_t nodes = 0;
  /// Of those with GPUs, the ones on which no GPU is taken.
  std::int64_t free_nodes = 0;
  std::int64_t gpus = 0;
  std::int64_t free_gpus = 0;
  /// Pods, by the reason that they are given.
  std::map<std::string, std::int64_t> waiting{};
};

/// What a driver tells of itself: its health and its metrics. The driver's thread writes them while
/// any other reads.
class Vitals {
 public:
  enum class Count : std::uint8_t {
    kFailedBinds,
    kPreemptedPods,
    kMovedPods,
    /// Gangs whose start could not be finished, and was undone.
    kUndoneStarts,
    /// Times that the engine was made anew, as after a change to the nodes.
    kRebuilds,
    /// Failures of watches, of the election and of writes other than binds.
    kApiErrors,
  };

  /// The driver calls `beat` at least so often, unless it is stuck.
  static constexpr std::chrono::seconds kPulse{5};

  /// It is not alive once so long has passed without a beat. Several pulses, because a restart
  /// only slows a driver that is busy with a large cluster's lists.
  explicit Vitals(Time patience = 12 * kPulse);
  Vitals(const Vitals&) = delete;
  Vitals& operator=(const Vitals&) = delete;
  ~Vitals();

  void beat();
  /// Why the driver is not ready, or empty if it is. It is not at first.
  void set_unready(std::string_view why);
  void set_leading(bool leads);
  void set_census(const Census& census);
  /// Only a dry run has one.
  void set_trial(const Trial& trial);
  void count(Count what);
  /// A pod has been bound, so long after it was made.
  void bound(Time waited);
  /// The driver took so long to take in what had changed, and to decide.
  void passed(std::chrono::nanoseconds took);

  bool is_alive() const;
  std::string unready() const;
  /// In Prometheus's text format.
  std::string metrics() const;

 private:
  struct Figures;
  std::unique_ptr<Figures> figures_;
};

}  // namespace berth::live
