#pragma once

// A search for a clearing costs far more than a placement. These keep such searches to a fixed
// share of the engine's work, whatever the cluster's size, without reading a clock.

#include <cstdint>
#include <optional>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "berth/queueing/books.hpp"

namespace berth {

/// The sooner of two moments, either of which may be never.
inline std::optional<Time> sooner(std::optional<Time> a, std::optional<Time> b) {
  return !a || (b && *b < *a) ? b : a;
}

/// Effort, as the placer counts it, that may be spent. It is earned by starts and stops, and slowly
/// by time, so that a quiet cluster is never left waiting for it.
class Credit {
 public:
  Credit(const Books& books, double per_change, double per_second)
      : books_(books), per_change_(per_change), per_second_(per_second) {}

  bool is_available() const { return balance() >= 0; }
  /// Without any more changes.
  Time available_at() const;
  /// `savings` is the most of what has been earned so far that still counts.
  void spend(std::int64_t effort, double savings);

 private:
  double balance() const;

  const Books& books_;
  double per_change_;
  double per_second_;
  double balance_ = 0;
  std::int64_t changes_ = 0;
  std::optional<Time> time_;
};

/// Remembers searches that failed, and says when each is worth making again.
class Retries {
 public:
  /// Jobs that are alike in these fail together.
  using Key = std::tuple<DemandId, QueueId, std::int32_t>;

  explicit Retries(const Books& books);

  /// Whether any search may be made now.
  bool has_credit() { return is_due_at(books_.now); }
  bool is_due(const Key& key);
  /// For work other than a failed search.
  void spend(std::int64_t effort);
  /// `ripens` is when time alone may change the answer.
  void failed(const Key& key, std::int64_t effort, std::optional<Time> ripens);
  /// As last given to `failed`.
  std::optional<Time> ripens(const Key& key) const {
    const auto failure = failures_.find(key);
    return failure == failures_.end() ? std::nullopt : failure->second.ripens;
  }

  /// When the first of the searches that were put off since `clear_alarm` falls due.
  std::optional<Time> alarm() const { return alarm_; }
  void clear_alarm() { alarm_.reset(); }

 private:
  struct Failure {
    std::int64_t changes;
    std::int64_t retry_at_changes;
    Time retry_at;
    std::optional<Time> ripens;
  };

  bool is_due_at(std::optional<Time> due);
  std::optional<Time> due_at(const Failure& failure) const;

  const Books& books_;
  Credit credit_;
  absl::flat_hash_map<Key, Failure> failures_;
  std::size_t sweep_at_ = 0;
  std::optional<Time> alarm_;
};

}  // namespace berth
