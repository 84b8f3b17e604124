#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/model/ids.hpp"
#include "berth/model/units.hpp"

namespace berth {

/// What happened to the one job that a run was asked to explain, a line a step.
class Story {
 public:
  /// An empty name asks for no story.
  explicit Story(std::string_view name) : name_(name) {}

  bool is_about(std::string_view name) const { return !name_.empty() && name == name_; }
  void tell(Time now, std::string_view step);

  /// The job, while it waits.
  std::optional<JobId> waiting() const { return waiting_; }
  void set_waiting(std::optional<JobId> job) { waiting_ = job; }
  /// Told only if it is news, as the numbers in it aside; and only so many times.
  void tell_obstacle(Time now, std::string_view obstacle);
  bool wants_obstacles() const { return waiting_ && obstacles_.size() < kMostObstacles; }

  std::vector<std::string> lines() &&;

 private:
  static constexpr std::size_t kMostObstacles = 8;

  std::string_view name_;
  std::optional<JobId> waiting_;
  std::vector<std::string> obstacles_;
  std::vector<std::string> lines_;
};

}  // namespace berth
