#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "berth/placement/lessons.hpp"
#include "berth/queueing/lessons.hpp"

namespace berth::kube {

/// All that one engine has learnt, for the next.
struct Lessons {
  PolicyLessons policy{};
  OrderLessons order{};

  bool operator==(const Lessons&) const = default;
};

/// Of the stored text.
inline constexpr int kLessonsVersion = 1;

/// As JSON, well within what a ConfigMap holds. If need be it leaves out the least busy queues.
std::string write_lessons(const Lessons& lessons);

struct StoredLessons {
  /// Nothing if the text is of no use.
  std::optional<Lessons> lessons{};
  /// A later release wrote it, so it must be left as it is.
  bool is_newer = false;
};

StoredLessons read_lessons(std::string_view text);

}  // namespace berth::kube
