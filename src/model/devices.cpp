#include "berth/model/devices.hpp"

#include <algorithm>

#include <absl/numeric/int128.h>

namespace berth {

Share Portion::share_of(const Device& device) const {
  if (kind != Kind::kPart) return kind == Kind::kWhole ? kWholeGpu : Share{};
  if (device.capacities.empty() || device.capacities.front() <= 0) return {1};
  // As in `Request::share_of`. Even a part of nothing spoils a GPU for those who want it whole.
  const absl::int128 part = absl::int128(std::min(amounts.front(), device.capacities.front())) *
                            kWholeGpu.count / device.capacities.front();
  return {std::max<std::int64_t>(static_cast<std::int64_t>(part), 1)};
}

}  // namespace berth
