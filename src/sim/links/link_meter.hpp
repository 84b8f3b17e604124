#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/sim/links/footprint.hpp"
#include "berth/sim/links/yardstick.hpp"
#include "berth/sim/outcome.hpp"

namespace berth {

/// Holds each job's seats against the best that it could have had. A job counts once, by the worst
/// that it had at any time.
class LinkMeter {
 public:
  /// All must outlive the meter.
  LinkMeter(const Cluster& cluster, const Network& network, const Workload& workload);

  /// Whole groups of one role's workers, in rank order, join the job if `sign` is +1 and leave it
  /// if that is -1.
  void reseat(JobId id, const TraceJob& job, std::size_t role, std::span<const Seat> seats,
              int sign);
  /// All its workers have left.
  void stopped(JobId id) { records_.reach(id).now = {}; }
  /// Counts the seats that the job has now. Returns the bandwidth that they give it, over the best
  /// that so many workers could have; 1 if it has none to lose.
  double judge(JobId id);
  /// The job is gone, and its id may be used again.
  void ended(JobId id);
  /// Ends the run. The outcome has a `by_level` for each level already.
  void summarise(Outcome& outcome);

 private:
  /// From good to bad.
  enum class Rings : std::uint8_t { kUnknown, kHad, kImpossible, kMissed };

  /// A demand, and how many workers of each role are running.
  using Size = std::pair<std::uint32_t, absl::InlinedVector<int, 2>>;

  struct Seated {
    Size size{};
    int workers = 0;
    std::int64_t whole_gpus = 0;
    Footprint footprint{};
    JobRing ring{};
    /// Those that prefer a tier, and those of them that are too wide in it.
    int groups = 0;
    int wide_groups = 0;
  };
  struct Record {
    Seated now{};
    /// By level: it spanned more domains than it needed. Empty unless it is a gang.
    absl::InlinedVector<bool, 4> is_too_wide{};
    std::optional<bool> has_its_preferences{};
    /// Only for a job of several whole GPUs.
    std::optional<double> bandwidth{};
    double part_of_best = 1;
    Rings rings = Rings::kUnknown;
  };

  Demand demand_at(const Size& size) const;
  int fewest_for_group(std::uint32_t demand, std::size_t role, int level);
  /// Packing unlike workers costs the job's size, so these two give a mere bound where that comes
  /// to the same verdict.
  DomainCounts fewest_for(const Record& record);
  Speed best_for(const Size& size, Speed got);
  void judge_closeness(Record& record);
  double judge_links(Record& record);

  const Network& network_;
  const Workload& workload_;
  Bandwidths bandwidths_;
  Yardstick yardstick_;
  absl::flat_hash_map<Size, DomainCounts> fewest_;
  absl::flat_hash_map<Size, Speed> best_;
  /// By demand and role.
  absl::flat_hash_map<std::pair<std::uint32_t, std::size_t>, int> fewest_for_group_;
  IdVector<JobId, Record> records_;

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
