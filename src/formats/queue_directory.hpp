#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "berth/model/queues.hpp"

namespace berth {

/// A column with more names than this is not one of teams.
inline constexpr std::size_t kMaxQueues = 100'000;
/// Of the jobs that name none.
inline constexpr std::string_view kDefaultQueue = "default";

/// Finds the queue that a job names.
class QueueDirectory {
 public:
  /// Takes any name, and makes a queue for each as it appears.
  QueueDirectory() = default;
  /// Takes only the names of the leaves of `queues`.
  explicit QueueDirectory(Queues queues);

  /// An empty name means the default queue. Throws `BadValue`.
  QueueId find(std::string_view name);

  Queues queues() && { return std::move(queues_); }

 private:
  [[noreturn]] void refuse_unlisted(std::string_view name) const;

  Queues queues_;
  absl::flat_hash_map<std::string, QueueId> leaves_;
  bool takes_any_name_ = true;
};

}  // namespace berth
