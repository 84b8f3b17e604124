#include "berth/report/gpu_map.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

namespace berth {
namespace {

/// This leaves room for the scripts and the charts.
constexpr std::size_t kMapBytes = 4'300'000;

nlohmann::json list_nodes(const Cluster& cluster) {
  nlohmann::json nodes;
  for (const Node& node : cluster.nodes) {
    nodes["names"].push_back(node.name);
    nodes["gpus"].push_back(node.gpus);
    nodes["models"].push_back(node.gpu_model);
  }
  // Names as random as UUIDs do not compress, and could alone be too much.
  for (const char* texts : {"names", "models"}) {
    if (pack_json(nodes[texts]).size() > kMapBytes / 3) {
      nodes[texts] = std::vector<std::string>(cluster.nodes.size());
    }
  }
  return nodes;
}

/// Every so many indices, counted back so that the last is among them.
std::vector<std::size_t> thinned(std::size_t count, std::size_t stride) {
  std::vector<std::size_t> kept;
  for (std::size_t index = (count - 1) % stride; index < count; index += stride) {
    kept.push_back(index);
  }
  return kept;
}

struct Films {
  nlohmann::json views;
  std::size_t bytes = 0;
};

Films pack_frames(std::span<const MapView> views, const std::vector<std::size_t>& kept) {
  Films films;
  for (const auto& [name, frames] : views) {
    std::string bytes;
    for (const std::size_t index : kept) bytes.append(frames[index].begin(), frames[index].end());
    std::string packed = pack(bytes);
    films.bytes += packed.size();
    films.views.push_back({{"name", name}, {"frames", std::move(packed)}});
  }
  return films;
}

}  // namespace

Block gpu_map(const Cluster& cluster, std::span<const MapView> views,
              std::span<const double> moments, std::string_view unit) {
  const nlohmann::json nodes = list_nodes(cluster);
  const std::size_t budget = kMapBytes - pack_json(nodes).size();
  // Packing is slow, so one frame tells where to begin.
  const std::size_t guess = moments.size() * pack_frames(views, {moments.size() / 2}).bytes;
  for (std::size_t stride = std::bit_ceil(guess / budget + 1);; stride *= 2) {
    const std::vector<std::size_t> kept = thinned(moments.size(), stride);
    Films films = pack_frames(views, kept);
    if (films.bytes > budget && kept.size() > 1) continue;
    Block map{{"type", "map"}, {"nodes", nodes}, {"unit", unit}, {"views", std::move(films.views)}};
    for (const std::size_t index : kept) map["moments"].push_back(moments[index]);
    return map;
  }
}

}  // namespace berth
