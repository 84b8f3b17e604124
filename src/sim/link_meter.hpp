#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/sim/outcome.hpp"
#include "berth/sim/yardstick.hpp"

namespace berth {

/// Holds each job's seats against the best that it could have had. A job counts once, by the worst
/// that it had at any time.
class LinkMeter {
 public:
  /// Whole groups of one role's workers, in rank order.
  struct Part {
    std::size_t role = 0;
    std::span<const Seat> seats{};
  };

  /// All must outlive the meter.
  LinkMeter(const Cluster& cluster, const Network& network, const Workload& workload);

  /// The job runs on just these seats from now on. Returns the bandwidth that they give it, over
  /// the best that so many workers could have; 1 if it has none to lose.
  double runs(JobId id, const TraceJob& job, std::span<const Part> parts);
  /// The job is gone, and its id may be used again.
  void ended(JobId id);
  /// Ends the run. The outcome has a `by_level` for each level already.
  void summarise(Outcome& outcome);

 private:
  /// From good to bad.
  enum class Rings : std::uint8_t { kUnknown, kHad, kImpossible, kMissed };

  struct Record {
    /// By level: it spanned more domains than it needed. Empty unless it is a gang.
    absl::InlinedVector<bool, 4> is_too_wide{};
    std::optional<bool> has_its_preferences{};
    /// Only for a job of several whole GPUs.
    std::optional<double> bandwidth{};
    double part_of_best = 1;
    Rings rings = Rings::kUnknown;
  };
  struct Ideal {
    DomainCounts domains{};
    /// By role, for one group; empty if groups prefer nothing.
    std::vector<DomainCounts> group_domains{};
    std::optional<Speed> speed{};
  };
  /// A demand, and how many workers of each role are running.
  using Size = std::pair<std::uint32_t, absl::InlinedVector<int, 2>>;

  const Ideal& ideal_for(const Size& size);
  void judge_closeness(Record& record, const Demand& demand, const Ideal& ideal,
                       std::span<const Part> parts);
  double judge_links(Record& record, const Demand& demand, Speed best, std::span<const Part> parts);

  const Network& network_;
  const Workload& workload_;
  Bandwidths bandwidths_;
  Yardstick yardstick_;
  absl::flat_hash_map<Size, Ideal> ideals_;
  IdVector<JobId, Record> records_;
  std::vector<Seat> seats_;

  /// Over the jobs that have ended.
  struct {
    double gangs = 0;
    std::vector<double> too_wide{};
    double preferring = 0;
    double content = 0;
    double multi_gpu = 0;
    double bandwidth = 0;
    double part_of_best = 0;
    double rings_known = 0;
    double rings_impossible = 0;
    double rings_missed = 0;
  } sums_;
};

}  // namespace berth
