#include "berth/sim/story.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace berth {

void Story::tell(Time now, std::string_view step) {
  lines_.push_back(fmt::format("at {} s it {}", in_seconds(now), step));
}

void Story::tell_obstacle(Time now, std::string_view obstacle) {
  // Without plurals, too.
  std::string gist(obstacle);
  std::erase_if(gist, [](char c) { return absl::ascii_isdigit(c) || c == 's'; });
  if (std::ranges::count(obstacles_, gist) > 0) return;
  obstacles_.push_back(std::move(gist));
  tell(now, fmt::format("waits: {}", obstacle));
}

std::vector<std::string> Story::lines() && {
  if (lines_.empty() && !name_.empty()) return {"it was not among the jobs drawn"};
  return std::move(lines_);
}

}  // namespace berth
