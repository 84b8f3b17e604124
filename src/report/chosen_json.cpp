#include <nlohmann/json.hpp>

#include "berth/report/chosen.hpp"

namespace berth {

std::string format_json(const Chosen& chosen) {
  using Json = nlohmann::ordered_json;
  const Ring& ring = chosen.choice.ring;
  Json unavailable = Json::array();
  for (std::size_t gpu = 0; gpu < chosen.obstacles.size(); ++gpu) {
    if (chosen.obstacles[gpu].empty()) continue;
    unavailable.push_back({{"gpu", gpu}, {"reason", chosen.obstacles[gpu]}});
  }
  const Json json{{"gpus", std::vector<int>(ring.gpus.begin(), ring.gpus.end())},
                  {"uuids", chosen.uuids.empty() ? Json() : Json(chosen.uuids)},
                  {"topology", chosen.links.name},
                  {"gpus_total", chosen.links.gpus},
                  {"objective", chosen.objective == Objective::kRing ? "ring" : "sum"},
                  {"search", chosen.choice.exact ? "exact" : "greedy"},
                  {"ring_bandwidth", ring.bandwidth},
                  {"on_fabric", ring.on_fabric},
                  {"pair_sum", chosen.choice.pair_sum},
                  {"reasons", chosen.reasons},
                  {"unavailable", unavailable}};
  // A file's name need not be UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace berth
