#include "berth/kube/serve/census.hpp"

#include <algorithm>

#include "berth/kube/serve/reasons.hpp"

namespace berth::kube {

live::Census take_census(const Mirror& mirror, const Tracker& tracker, const Settings& settings,
                         Seen seen) {
  live::Census census;
  absl::flat_hash_map<absl::string_view, std::int64_t> taken;
  for (const auto& [serial, unit] : tracker.units()) {
    for (const Tracked* tracked : unit.pods) {
      const Pod& pod = tracked->pod;
      const std::string& node = seen == Seen::kAsBound ? pod.node : tracked->node();
      if (!tracked->is_live()) continue;
      if (!node.empty()) {
        taken[node] += pod.request->of(settings.gpu_resource);
      } else if (tracked->is_ours && !tracked->is_leaving()) {
        // Anyone may have written the reason, and each would be a series for ever.
        const std::string& reason = pod.verdict->reason;
        ++census.waiting[std::ranges::count(kReasons, reason) > 0 ? reason : "Other"];
      }
    }
  }
  for (const auto& [name, node] : mirror.nodes) {
    if (!settings.pool.matches(node->labels)) continue;
    const std::int64_t gpus = node->allocatable.of(settings.gpu_resource);
    const std::int64_t used = taken[name];
    ++census.nodes;
    census.gpus += gpus;
    census.free_gpus += std::max<std::int64_t>(gpus - used, 0);
    if (gpus > 0 && used == 0) ++census.free_nodes;
  }
  return census;
}

}  // namespace berth::kube
