#include "berth/kube/survey/survey.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/serve/wall_clock.hpp"
#include "berth/kube/survey/surveyor.hpp"
#include "berth/model/text.hpp"

namespace berth::kube {
namespace {

/// Any pod may be asked where else it could go, so its wishes count as if it waited.
Vocabulary words_for_survey(const Tracker& tracker, const Mirror& mirror,
                            const Settings& settings) {
  Vocabulary words = Vocabulary::of(tracker, mirror, settings);
  std::set<const PodRules*> heard;
  for (const auto& [serial, unit] : tracker.units()) {
    for (const Tracked* tracked : unit.pods) {
      const PodRules& rules = *tracked->pod.rules;
      if (rules.affinity.empty() && rules.spreads.empty() && rules.preferences.empty()) continue;
      if (!tracked->stays() || tracked->pod.hold() || !heard.insert(&rules).second) continue;
      Tracked anew = *tracked;
      anew.pod.node.clear();
      words.learn({.pods = {&anew}}, mirror, settings);
    }
  }
  return words;
}

void note_gpus_counted_otherwise(const Terrain& terrain, const std::string& gpu_resource,
                                 Snapshot& snapshot) {
  std::vector<std::string>& notes = snapshot.notes;
  const std::string replicas = gpu_resource + ".replicas";
  const auto sliced = std::ranges::count_if(terrain.ids(), [&](NodeId id) {
    return snapshot.cluster[id].gpus > 0 &&
           terrain.stock().shelves()[id].source == Stock::Shelf::Source::kPlugin &&
           to_integer(terrain.node(id).labels.value(replicas)) > 1;
  });
  if (sliced > 0) {
    notes.push_back(fmt::format("On {}, what count as GPUs are time slices or other replicas.",
                                counted(static_cast<std::int64_t>(sliced), "node")));
  }
  const bool has_gpus = snapshot.cluster.gpu_capacity() > Share{};
  const Vocabulary::Names& offered = terrain.words().offered;
  const auto other = std::ranges::find_if(offered, [&](const std::string& resource) {
    return resource != gpu_resource &&
           (resource.ends_with("/gpu") || resource.starts_with("nvidia.com/mig-") ||
            (!has_gpus && resource.find("gpu") != std::string::npos));
  });
  if (other != offered.end()) {
    notes.push_back(
        fmt::format("Some nodes offer {0}; to count that, give --gpu-resource {0}.", *other));
  } else if (offered.empty() && !snapshot.cluster.nodes.empty()) {
    notes.emplace_back("No node offers anything; check any --pool.");
  } else if (!has_gpus) {
    notes.push_back(fmt::format(
        "No node offers {}, and no ResourceSlice with GPUs was read; --gpu-resource names another "
        "resource.",
        gpu_resource));
  }
}

}  // namespace

Snapshot survey(const Mirror& mirror, Tenants tenants, const Settings& settings, Time taken) {
  const Settings of_all{.scheduler_names = {std::string(kAll)},
                        .pool = settings.pool,
                        .gpu_resource = settings.gpu_resource,
                        .tiers = settings.tiers};
  Tracker tracker(of_all);
  for (Pod& pod : std::exchange(tenants.pods, {})) tracker.put(std::move(pod));
  for (PodGroup& group : tenants.groups) tracker.put(std::move(group));
  for (ResourceClaim& claim : tenants.claims) tracker.put(std::move(claim));

  const Terrain terrain(mirror, of_all, words_for_survey(tracker, mirror, of_all));
  Translator translator(terrain, mirror, of_all);
  Snapshot snapshot = Surveyor(tracker, translator, of_all).run();
  snapshot.taken = taken;
  snapshot.cluster = terrain.cluster();
  snapshot.notes.insert(snapshot.notes.end(), terrain.notes().begin(), terrain.notes().end());
  note_gpus_counted_otherwise(terrain, of_all.gpu_resource, snapshot);
  snapshot.how_to_opt_in =
      "A pod opts in with the label berth/movable=true; berth serve --defrag then makes such "
      "moves.";
  return snapshot;
}

Snapshot survey(const Mirror& mirror, const Tracker& tracker, const Settings& settings) {
  Tenants tenants;
  tenants.pods.reserve(tracker.units().size());
  for (const auto& [serial, unit] : tracker.units()) {
    if (unit.group) tenants.groups.push_back(*unit.group);
    for (const Tracked* tracked : unit.pods) {
      const bool is_stand_in =
          tracked->move && std::ranges::count(tracked->move->stand_ins, tracked->pod.meta.uid) > 0;
      if (!tracked->is_gone && !is_stand_in) tenants.pods.push_back(tracked->pod);
    }
  }
  for (const auto& [key, claim] : tracker.claims().all()) {
    if (claim.seen) tenants.claims.push_back(*claim.seen);
  }
  Snapshot snapshot = survey(mirror, std::move(tenants), settings, wall_time());
  // berth may answer to the name of another.
  for (Snapshot::Scheduler& scheduler : snapshot.schedulers) {
    if (settings.dry_run || std::ranges::count(settings.scheduler_names, scheduler.name) == 0)
      continue;
    scheduler = {scheduler.name, advise("berth", {}, settings.gpu_resource).advice};
  }
  return snapshot;
}

}  // namespace berth::kube
