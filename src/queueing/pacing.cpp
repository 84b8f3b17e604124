#include "berth/queueing/pacing.hpp"

#include <algorithm>

namespace berth {
namespace {

/// Enough to search a cluster of a few nodes after every change.
constexpr std::int64_t kEffortPerChange = 64;
constexpr double kEffortPerSecond = 50;
/// Enough to search 10,000 busy nodes ten times.
constexpr double kSavings = 1e6;
/// However many searches are failing, each is made again within this time of a change.
constexpr Time kLongestDelay = std::chrono::minutes(5);

}  // namespace

double Credit::balance() const {
  if (!time_) return 0;
  return balance_ + per_change_ * static_cast<double>(books_.changes - changes_) +
         per_second_ * in_seconds(books_.now - *time_);
}

Time Credit::available_at() const {
  return books_.after(1 + std::max(0.0, -balance()) / per_second_);
}

void Credit::spend(std::int64_t effort, double savings) {
  balance_ = (time_ ? std::min(balance(), savings) : savings) - static_cast<double>(effort);
  changes_ = books_.changes;
  time_ = books_.now;
}

Retries::Retries(const Books& books)
    : books_(books), credit_(books, kEffortPerChange, kEffortPerSecond) {}

std::optional<Time> Retries::due_at(const Failure& failure) const {
  if (books_.changes == failure.changes) return failure.ripens;
  if (books_.changes >= failure.retry_at_changes) return books_.now;
  return sooner(failure.ripens, failure.retry_at);
}

bool Retries::is_due(const Key& key) {
  const auto failure = failures_.find(key);
  return is_due_at(failure == failures_.end() ? books_.now : due_at(failure->second));
}

bool Retries::is_due_at(std::optional<Time> due) {
  if (due && !credit_.is_available()) due = std::max(*due, credit_.available_at());
  if (due && *due <= books_.now) return true;
  alarm_ = sooner(alarm_, due);
  return false;
}

void Retries::spend(std::int64_t effort) { credit_.spend(effort, kSavings); }

void Retries::failed(const Key& key, std::int64_t effort, std::optional<Time> ripens) {
  if (failures_.size() >= sweep_at_) {
    absl::erase_if(failures_, [&](const auto& entry) {
      return entry.second.changes != books_.changes && entry.second.retry_at <= books_.now;
    });
    sweep_at_ = 2 * failures_.size() + 2;
  }
  // The failing searches share the credit, so that a hopeless one cannot use it all.
  const std::int64_t pause = effort * (1 + std::ssize(failures_)) / kEffortPerChange;
  failures_[key] = {books_.changes, books_.changes + pause, books_.now + kLongestDelay, ripens};
  spend(effort);
  alarm_ = sooner(alarm_, ripens);
}

}  // namespace berth
