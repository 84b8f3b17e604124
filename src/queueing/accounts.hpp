#pragma once

#include <optional>

#include "berth/model/queues.hpp"

namespace berth {

/// What each queue uses, and what its limits then allow. A queue's figures include those of the
/// queues under it.
class Accounts {
 public:
  Accounts(Queues queues, Quota capacity);

  const Queues& queues() const { return queues_; }
  /// Whether any queue has a cap, or keeps something.
  bool has_limits() const { return has_limits_; }

  /// Always accepted, even above a cap. A negative amount is a refund.
  void charge(QueueId queue, const Quota& amount);
  /// So much of what the queue uses has been asked to stop.
  void add_leaving(QueueId queue, const Quota& amount);

  const Quota& used(QueueId queue) const { return accounts_[queue].used; }
  const Quota& total_used() const { return total_used_; }
  /// The largest part of the cluster's GPUs, CPUs or memory that `amount` comes to.
  double dominant_share(const Quota& amount) const;

  /// What stops the queue from taking so much more.
  struct Limit {
    /// The one whose cap it would pass; nothing if it would take what other queues keep.
    std::optional<QueueId> queue;
  };
  std::optional<Limit> limit_on(QueueId queue, const Quota& amount) const;
  bool allows(QueueId queue, const Quota& amount) const { return !limit_on(queue, amount); }

  /// These take one limit alone: a queue's cap or, with no queue, the cluster less what is kept.
  bool is_limited(std::optional<QueueId> queue) const { return limit(queue) != Quota::unlimited(); }
  bool has_room_under(std::optional<QueueId> queue, const Quota& amount) const;
  /// Whether `amount` takes some of a resource that `other` would then lack.
  bool would_crowd_out(std::optional<QueueId> queue, const Quota& amount, const Quota& other) const;

  /// Whether it has a guarantee, and uses less than it.
  bool is_short(QueueId queue) const;
  /// Whether its guarantee has a part in `amount`, and covers it on top of what is used.
  bool is_entitled_to(QueueId queue, const Quota& amount) const;
  /// Whether, less what is leaving, it uses anything that its guarantee does not cover.
  bool borrows(QueueId queue) const;

  /// The two queues' ancestors (or selves) that are siblings. Neither may be under the other.
  std::pair<QueueId, QueueId> rivals(QueueId a, QueueId b) const;

 private:
  struct Account {
    Quota used{};
    Quota leaving{};
    /// What it uses, with the queues under it counted as using at least what they keep.
    Quota claimed{};
    int depth = 0;
  };

  const Quota& limit(std::optional<QueueId> queue) const {
    return queue ? queues_[*queue].cap : total_limit_;
  }
  const Quota& claimed(std::optional<QueueId> queue) const {
    return queue ? accounts_[*queue].claimed : total_claimed_;
  }
  /// How much more the queue claims of its parent if its own claim grows by `amount`.
  Quota passed_up(QueueId queue, const Quota& amount) const;

  Queues queues_;
  Quota capacity_;
  IdVector<QueueId, Account> accounts_;
  Quota total_used_;
  Quota total_claimed_;
  /// The capacity of each resource of which some queue keeps a part.
  Quota total_limit_ = Quota::unlimited();
  bool has_limits_ = false;
};

}  // namespace berth
