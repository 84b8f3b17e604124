#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "berth/queueing/fair/run_times.hpp"

namespace berth::fair {

/// A set of sizes, a bit for each.
using Sizes = unsigned;
inline constexpr Sizes kAllSizes = ~0U;

/// What may decide that one job goes before another. Each includes those before it.
enum class Grounds : std::uint8_t {
  /// Guarantees and priorities.
  kPrivilege,
  /// Whether their queues have their fair shares.
  kFairShare,
  /// Their queues' past use, their run times and their ages.
  kAny,
};

/// Which queue is next, among siblings that have jobs waiting.
///
/// A queue's fair share is its part of a weighted max-min division, by dominant resource, of what
/// those siblings have and could have. First comes a guarantee, then a priority, then being under
/// the fair share, and then having used less lately.
class Standings {
 public:
  /// `books` must outlive it.
  explicit Standings(const Books& books);

  /// One more job waits (+1), or one fewer (-1).
  void count_waiting(JobId job, int change);
  /// The queue's use has changed.
  void follow_use(QueueId leaf);

  /// The fading mean of the queue's dominant share.
  double past_use(QueueId id) const;
  void restore(QueueId id, double past_use);

  /// Those under `parent` that have jobs waiting, best first. Valid until something is counted.
  std::span<const QueueId> contenders(std::optional<QueueId> parent);
  /// A contender's recent and present use, for its weight.
  double usage(QueueId queue) const { return standings_[queue].rank.usage; }
  /// The dominant shares of its waiting jobs, summed.
  double asked(QueueId queue) const { return standings_[queue].asked; }
  Sizes waiting_sizes(QueueId queue) const { return standings_[queue].sizes; }

  /// Of two contenders under one parent. Their past use is not looked at.
  bool goes_before(QueueId a, QueueId b, Grounds grounds);
  /// Whether it has its fair share, at some level, while a sibling goes without.
  bool is_over_its_share(QueueId leaf);
  /// What it lacks of its fair share, if at some level a rival has its own; else zero.
  double owed(QueueId leaf);
  /// As a dominant share. It is infinite for a queue that has no rival.
  double fair_share(QueueId leaf);
  /// Whether a guarantee or a priority puts it ahead of some other queue.
  bool is_privileged(QueueId leaf) const;

 private:
  /// The lesser goes first.
  struct Rank {
    /// Whether it has its guarantee, and minus its priority.
    std::pair<bool, std::int64_t> privilege{};
    /// Its dominant share for its weight, but zero while that is under its fair share.
    double excess = 0;
    double usage = 0;
    QueueId queue{};

    auto operator<=>(const Rank&) const = default;
  };
  struct Standing {
    Rank rank{};
    /// Dominant shares: in use, its fading mean as of `since`, and asked for by waiting jobs.
    double share = 0;
    double history = 0;
    std::optional<Time> since{};
    double asked = 0;
    std::array<int, kSizes> waiting{};
    Sizes sizes = 0;
  };
  struct Siblings {
    std::vector<QueueId> contenders{};
    /// The fair share for a weight of 1.
    double level = 0;
    /// The part of the cluster that is free and could go to them.
    double room = 0;
    /// Changes since all were last ranked together.
    std::size_t stale = 0;
    std::int32_t lowest_priority = INT32_MAX;
  };

  Siblings& under(std::optional<QueueId> parent) { return parent ? children_[*parent] : top_; }
  const Queue& queue(QueueId id) const { return books_.accounts.queues()[id]; }
  void fade(Standing& standing) const;
  void rank(QueueId id, double level);
  double most_for(QueueId id) const;
  double room_under(std::optional<QueueId> parent);
  double level_of(const Siblings& siblings) const;
  void refile(QueueId id, bool was_contender);

  const Books& books_;
  IdVector<QueueId, Standing> standings_;
  IdVector<QueueId, Siblings> children_;
  Siblings top_;
};

}  // namespace berth::fair
