// What stands in for the collections that could not be read. An object that was not seen must not
// be taken for one that does not exist.

#include "berth/kube/survey/haul.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "berth/model/text.hpp"

namespace berth::kube {
namespace {

class Makeshift {
 public:
  Makeshift(Haul& haul, std::string_view remedy) : haul_(haul), remedy_(remedy) {
    do_without_devices();
    do_without_groups(Dialect::kVolcano, "podgroups.scheduling.volcano.sh");
    do_without_groups(Dialect::kSchedulerPlugins, "podgroups.scheduling.x-k8s.io");
    do_without_volumes();
    do_without_budgets();
    if (haul.tenants.pods.empty()) note({"pods"}, "the cluster looks idle");
  }

  std::vector<std::string> notes;

 private:
  using Plurals = std::vector<std::string_view>;

  Plurals unknown_among(Plurals plurals) const {
    std::erase_if(plurals, [&](std::string_view plural) { return haul_.known.contains(plural); });
    return plurals;
  }

  void note(const Plurals& plurals, std::string_view effect) {
    const Plurals unknown = unknown_among(plurals);
    if (unknown.empty()) return;
    notes.push_back(fmt::format("Without {}, {}; {}.", fmt::join(unknown, ","), effect, remedy_));
  }

  void do_without_devices() {
    const Plurals needed{"resourceslices", "deviceclasses", "resourceclaims"};
    if (unknown_among(needed).empty()) return;
    std::int64_t users = 0;
    for (Pod& pod : haul_.tenants.pods) {
      if (pod.has_ended() || pod.device_claims.empty()) continue;
      ++users;
      pod.device_claims.clear();
      pod.meta.note(kDevicesUnread);
    }
    // Where no pod has a claim, the slices alone tell the truth.
    if (users == 0) return;
    haul_.mirror.slices.clear();
    haul_.tenants.claims.clear();
    note(needed, fmt::format("the devices of DRA are left out, as are the claims of {}",
                             counted(users, "pod")));
  }

  void do_without_groups(Dialect dialect, std::string_view plural) {
    if (haul_.known.contains(plural)) return;
    std::map<GangKey, PodGroup> groups;
    bool any_waits = false;
    for (const Pod& pod : haul_.tenants.pods) {
      const std::optional<GangKey>& gang = pod.membership->gang;
      if (!gang || gang->dialect != dialect || pod.has_ended() || pod.meta.terminating) continue;
      PodGroup& group = groups[*gang];
      if (group.min_members > 0 && gang->is_automatic()) continue;
      if (++group.min_members == 1) {
        group.meta = {.ns = gang->ns, .name = gang->name, .created = pod.meta.created};
        group.dialect = dialect;
      }
      any_waits |= pod.wants_node();
    }
    for (auto& [key, group] : groups) haul_.tenants.groups.push_back(std::move(group));
    if (any_waits) note({plural}, "each gang is taken to need all the pods that it has");
  }

  void do_without_volumes() {
    Plurals needed{"persistentvolumeclaims"};
    for (const auto& [name, claim] : haul_.mirror.storage.claims) {
      const std::string_view plural = claim.volume.empty() ? "storageclasses" : "persistentvolumes";
      if (std::ranges::count(needed, plural) == 0) needed.push_back(plural);
    }
    if (unknown_among(needed).empty()) return;
    bool matters = false;
    for (Pod& pod : haul_.tenants.pods) {
      matters |= !pod.claims.empty() && !pod.has_ended();
      pod.claims.clear();
    }
    if (!matters) return;
    note({"persistentvolumeclaims", "persistentvolumes", "storageclasses"},
         "volumes are taken to allow any node");
  }

  void do_without_budgets() {
    const auto has_opted_in = [](const Pod& pod) { return pod.membership->movable; };
    if (std::ranges::none_of(haul_.tenants.pods, has_opted_in)) return;
    note({"poddisruptionbudgets"}, "no budget is taken to forbid a move");
  }

  Haul& haul_;
  std::string_view remedy_;
};

}  // namespace

Snapshot survey(Haul haul, const Settings& settings, Time taken, std::string_view remedy) {
  const Makeshift makeshift(haul, remedy);
  Snapshot snapshot = survey(haul.mirror, std::move(haul.tenants), settings, taken);
  snapshot.notes.insert(snapshot.notes.begin(), makeshift.notes.begin(), makeshift.notes.end());
  return snapshot;
}

}  // namespace berth::kube
