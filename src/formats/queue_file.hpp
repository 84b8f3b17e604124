#pragma once

// The queue file, which docs/inputs.md describes. All of this throws `InputError`.

#include <cstddef>
#include <string>
#include <vector>

#include "berth/model/cluster.hpp"
#include "berth/model/queues.hpp"

namespace berth {

struct QueueFile {
  /// In the file's order, and then `default` if the file has none of that name.
  Queues queues{};
  Preemption preemption{};

  /// For messages: the file's name, and the line where its queues begin.
  std::string name{};
  std::size_t line = 1;

  /// Refuses to keep more than `cluster` has, and notes where more is guaranteed.
  void check_against(const Cluster& cluster, std::vector<std::string>& notes) const;
};

QueueFile read_queue_file(const std::string& path);

/// The same from its bytes. Messages call it `name`.
QueueFile parse_queue_file(const std::string& name, std::string bytes);

}  // namespace berth
