#pragma once

#include <string>
#include <vector>

#include "berth/model/units.hpp"

namespace berth {

/// A move that still counts against the budget.
struct RecentMove {
  Time made{};
  /// Of the cluster.
  double part = 0;

  bool operator==(const RecentMove&) const = default;
};

/// What an order has learnt of run times and of the queues' past use. It holds no moment and no id,
/// so it serves another clock, cluster and tree of queues.
struct OrderLessons {
  /// Both fade with age.
  struct Runs {
    double seconds = 0;
    double ended = 0;

    bool operator==(const Runs&) const = default;
  };
  /// Of one queue's jobs that are alike in size and in time limit.
  struct Class {
    int size = 0;
    int limit_octave = 0;
    Runs runs{};

    bool operator==(const Class&) const = default;
  };
  struct OfQueue {
    std::string name{};
    /// The fading mean of its dominant share.
    double past_use = 0;
    double recent_wait_seconds = 0;
    /// Run by its jobs that gave a time limit: in all, and past their limits.
    double limited_seconds = 0;
    double overrun_seconds = 0;
    std::vector<Class> classes{};

    bool operator==(const OfQueue&) const = default;
  };

  std::vector<OfQueue> queues{};
  std::vector<Runs> by_size{};
  Runs by_gpu{};
  Time longest{};
  /// The oldest first. Unlike the rest they are by the driver's clock.
  std::vector<RecentMove> moves{};

  bool operator==(const OrderLessons&) const = default;
};

}  // namespace berth
