#include "berth/sim/backlog.hpp"

#include <algorithm>

namespace berth {

void Backlog::join(DemandId demand, Share volume) {
  Tally& tally = tallies_.reach(demand);
  tally.volume = volume;
  ++tally.waiting;
  ++jobs_;
  gpus_ += in_gpus(volume);
  if (!std::exchange(tally.is_listed, true)) listed_.push_back(demand);
  if (volume > Share{} && !std::exchange(tally.is_in_heap, true)) {
    smallest_first_.emplace(volume, demand);
  }
}

void Backlog::leave(DemandId demand) {
  --tallies_[demand].waiting;
  --jobs_;
  gpus_ -= in_gpus(tallies_[demand].volume);
}

void Backlog::drop(DemandId demand) {
  leave(demand);
  ++tallies_[demand].dropped;
}

double Backlog::stranded_gpus(Share idle) {
  for (; !smallest_first_.empty(); smallest_first_.pop()) {
    Tally& smallest = tallies_[smallest_first_.top().second];
    if (smallest.waiting > 0) return smallest.volume <= idle ? std::min(in_gpus(idle), gpus_) : 0;
    smallest.is_in_heap = false;
  }
  return 0;
}

std::vector<Unmet> Backlog::unmet(bool forget_dropped) {
  std::vector<Unmet> unmet;
  std::erase_if(listed_, [&](DemandId demand) {
    Tally& tally = tallies_[demand];
    const std::int64_t jobs = tally.waiting + tally.dropped;
    if (jobs > 0) {
      unmet.push_back({demand, static_cast<double>(jobs) * in_gpus(tally.volume)});
    }
    if (forget_dropped) tally.dropped = 0;
    tally.is_listed = jobs > 0;
    return jobs == 0;
  });
  return unmet;
}

}  // namespace berth
