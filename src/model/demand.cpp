#include "berth/model/demand.hpp"

#include <algorithm>

#include <absl/numeric/int128.h>

#include "berth/model/named.hpp"

namespace berth {

bool Constraint::allows(const Node& node) const {
  const auto is_its_model = [&](const std::string& model) {
    return same_name(model, node.gpu_model);
  };
  return (gpu_models.empty() || std::ranges::any_of(gpu_models, is_its_model)) &&
         std::ranges::includes(node.labels, selector);
}

std::optional<Share> Request::share_of(Bytes device_memory) const {
  if (gpu_memory == Bytes{}) return share;
  if (device_memory == Bytes{}) return share > Share{} ? std::optional(share) : std::nullopt;
  if (gpu_memory > device_memory) return std::nullopt;
  // Rounding down lets exact fits fit. It gives away less than a billionth of the device.
  const absl::int128 part = absl::int128(gpu_memory.count) * kWholeGpu.count / device_memory.count;
  return std::max({share, Share{static_cast<std::int64_t>(part)}, Share{1}});
}

Share gpu_volume(const Demand& demand, Bytes device_memory) {
  Share volume;
  for (const auto& [workers, request, elastic, groups] : demand.roles) {
    volume += workers * (request.gpus * request.share_of(device_memory).value_or(kWholeGpu));
  }
  return volume;
}

}  // namespace berth
