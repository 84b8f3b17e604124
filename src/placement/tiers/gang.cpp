#include "berth/placement/tiers/gang.hpp"

#include <algorithm>

namespace berth {
namespace {

bool any_group(std::span<const Crew> crews, std::optional<int> Closeness::* wish) {
  return std::ranges::any_of(
      crews, [wish](const Crew& crew) { return (crew.groups.closeness.*wish).has_value(); });
}

}  // namespace

int Gang::widest(const Network& network) const {
  return std::min(closeness.require.value_or(network.top()), network.level(scope));
}

Share Gang::least_gpu() const {
  Share total;
  for (const Crew& crew : crews) {
    const std::int64_t devices = std::int64_t{crew.workers} * crew.ask->gpus();
    total += devices * std::min(crew.ask->need->least_share, kWholeGpu);
  }
  return total;
}

bool Gang::states_closeness() const {
  return is_confined() || closeness.prefer || any_group(crews, &Closeness::prefer);
}

bool Gang::is_confined() const {
  return closeness.require || any_group(crews, &Closeness::require);
}

Crews Gang::insisting() const {
  if (!any_group(crews, &Closeness::prefer)) return {};
  Crews stricter(crews.begin(), crews.end());
  for (Crew& crew : stricter) {
    auto& [require, prefer] = crew.groups.closeness;
    if (prefer) require = std::min(*prefer, require.value_or(*prefer));
    prefer.reset();
  }
  return stricter;
}

}  // namespace berth
