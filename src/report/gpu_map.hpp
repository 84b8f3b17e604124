#pragma once

#include <span>
#include <string_view>

#include "berth/report/page.hpp"
#include "berth/sim/timeline.hpp"

namespace berth {

/// One history of the cluster, with a frame for each moment.
struct MapView {
  std::string_view name;
  std::span<const GpuFrame> frames;
};

/// The views side by side, with a slider if there is more than one moment. Moments are thinned
/// by halves until the map fits in a page of 5 MB.
Block gpu_map(const Cluster& cluster, std::span<const MapView> views,
              std::span<const double> moments, std::string_view unit);

}  // namespace berth
