#include "berth/placement/node_state.hpp"

#include <algorithm>
#include <numeric>

namespace berth {

Share NodeState::free_gpu() const {
  return std::accumulate(holes.begin(), holes.end(), whole * kWholeGpu);
}

Share NodeState::tightest_hole(Share share) const {
  for (const Share hole : holes) {
    if (hole >= share) return hole;
  }
  return kWholeGpu;
}

Obstacle NodeState::obstacle_to(const Ask& ask) const {
  const Share share = ask.share(pool);
  if (share == Need::kBarred) return Obstacle::kConstraint;
  if (share > largest_hole() || (ask.gpus() > 1 && ask.gpus() > whole)) return Obstacle::kGpus;
  return shortage(free, ask.resources);
}

std::int64_t NodeState::room_for(const Ask& ask, std::int64_t enough) const {
  if (obstacle_to(ask) != Obstacle::kNone) return 0;
  std::int64_t room = enough;
  const auto limit_by = [&room](auto available, auto asked) {
    if (asked.count > 0 && !available.is_unlimited()) room = std::min(room, available / asked);
  };
  limit_by(free.cpu, ask.resources.cpu);
  limit_by(free.memory, ask.resources.memory);
  for (std::size_t i = 0; i < ask.resources.named.size(); ++i) {
    limit_by(free.named[i], ask.resources.named[i]);
  }
  if (ask.gpus() == 0) return room;
  const Share share = ask.share(pool);
  std::int64_t slots = whole * (kWholeGpu / share);
  for (const Share hole : holes) slots += hole / share;
  return std::min(room, slots / ask.gpus());
}

}  // namespace berth
