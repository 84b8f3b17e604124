#include "berth/kube/client/backoff.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace berth::kube {

Backoff::Pause Backoff::next() {
  return jittered(std::exchange(next_, std::min(2 * next_, longest_)) / 2);
}

std::chrono::milliseconds jittered(std::chrono::milliseconds least) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::chrono::milliseconds(
      std::uniform_int_distribution(least.count(), 2 * least.count())(random));
}

}  // namespace berth::kube
