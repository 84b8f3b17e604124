#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "berth/formats/sheet.hpp"
#include "berth/model/cluster.hpp"

namespace berth {

/// Of nodes that are given no name.
inline constexpr std::string_view kNodePrefix = "node-";
inline constexpr std::int64_t kMaxGpusInCluster = 10'000'000;
/// A count copies a node's text, so a small input could otherwise fill the memory.
inline constexpr std::int64_t kMaxTextMebibytes = 512;

/// The nodes and tiers. Throws `InputError`.
Cluster read_cluster(const Sheet& sheet, std::vector<std::string>& notes);

}  // namespace berth
