#pragma once

// The model's values in words, for explanations and messages.

#include <cstdint>
#include <string>
#include <string_view>

#include "berth/model/demand.hpp"

namespace berth {

/// "1 node", "3 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// "512Mi", "1.5Gi".
std::string describe(Bytes bytes);

/// As nvidia-smi has it: "PIX", "SYS", "NV". Also "XGMI", and "N/A" if it is not stated.
std::string_view name_of(Path path);

/// Its path and lanes: "PIX", "NV18", "XGMI2".
std::string name_of(const Link& link);

/// "0.25 GPU (T4), 4 CPUs, 16Gi memory".
std::string describe(const Request& request, const Cluster& cluster);

/// "4 workers of 8 GPUs, 64 CPUs", or with elastic ones "2 to 4 workers of 8 GPUs". Closeness
/// follows: "8 workers of 8 GPUs in groups of 2, each within one leaf domain".
std::string describe(const Demand& demand, const Cluster& cluster);

/// "dgx-h100 links, 8 leaf domains at 100 GB/s, 2 spine domains". Empty if it has no links or
/// tiers.
std::string describe_links(const Cluster& cluster);

}  // namespace berth
