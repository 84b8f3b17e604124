#include "berth/kube/objects/pod_group.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

Nearness read_nearness(const Json& json) {
  bool hard = true;
  std::string_view name;
  std::optional<int> number;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "mode") hard = value.one_of<bool>({{"hard", true}, {"soft", false}});
    if (key == "highestTierName") name = value.text();
    if (key == "highestTierAllowed") number = value.count();
  });
  if (number && !name.empty()) json.note("has highestTierAllowed and highestTierName; keep one");
  if (!number && name.empty()) return volcano_nearness(hard, std::nullopt);
  return volcano_nearness(hard, TierName{std::string(name), number.value_or(0)});
}

SubGroupPolicy read_policy(const Json& json) {
  SubGroupPolicy policy;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") policy.name = value.text();
    if (key == "labelSelector") policy.selector = read_selector(value);
    if (key == "matchLabelKeys") policy.keys = value.texts();
    if (key == "subGroupSize") policy.size = value.count();
    if (key == "minSubGroups") policy.min_groups = value.count();
    if (key == "networkTopology") policy.nearness = read_nearness(value);
  });
  return policy;
}

void read_spec(const Json& json, PodGroup& group) {
  const auto add_task = [&](std::string_view task, const Json& least) {
    group.task_minima.emplace_back(task, least.count());
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "minMember") group.min_members = value.count();
    if (key == "minTaskMember") value.fields(add_task);
    if (key == "minResources") group.min_resources = read_amounts(value);
    if (key == "queue") group.queue = value.text();
    if (key == "priorityClassName") group.priority_class = value.text();
    if (key == "networkTopology") group.nearness = read_nearness(value);
    if (key == "subGroupPolicy") group.sub_groups = value.list(read_policy);
    if (key == "scheduleTimeoutSeconds") group.timeout = std::chrono::seconds(value.count());
  });
  std::int64_t total = 0;
  for (const auto& [task, least] : group.task_minima) total += least;
  if (total > group.min_members) group.task_minima.clear();
  std::ranges::sort(group.task_minima);
}

void read_status(const Json& json, PodGroup::Status& status) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "phase") status.phase = value.text();
    if (key == "running") status.running = value.count();
    if (key == "succeeded") status.succeeded = value.count();
    if (key == "failed") status.failed = value.count();
  });
}

void read_group(const Json& json, Dialect dialect, PodGroup& group) {
  group.dialect = dialect;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, group.meta);
    if (key == "spec") read_spec(value, group);
    if (key == "status") read_status(value, group.status);
  });
}

}  // namespace

std::optional<SubGroup> PodGroup::sub_group_of(const Pod& pod) const {
  for (std::size_t i = 0; i < sub_groups.size(); ++i) {
    if (!sub_groups[i].selector.matches(*pod.labels)) continue;
    SubGroup found{i};
    for (const std::string& key : sub_groups[i].keys)
      found.values.emplace_back(pod.labels->value(key));
    if (std::ranges::count(found.values, "") == 0) return found;
  }
  return std::nullopt;
}

std::optional<std::string> PodGroup::shortfall(std::span<const Pod* const> members) const {
  for (const Pod* pod : members) {
    const int size = pod->membership->size;
    if (size == 0 || size == min_members) continue;
    return fmt::format("the gang's pods give both {} and {} for its size; make them agree",
                       std::min(size, min_members), std::max(size, min_members));
  }
  if (std::ssize(members) < min_members) {
    return fmt::format("the gang has {} of the {} pods that it needs", members.size(), min_members);
  }
  std::map<std::string_view, int> by_task;
  std::map<SubGroup, int> by_sub_group;
  for (const Pod* pod : members) {
    ++by_task[pod->membership->task];
    if (const std::optional<SubGroup> found = sub_group_of(*pod)) ++by_sub_group[*found];
  }
  for (const auto& [task, least] : task_minima) {
    if (by_task[task] >= least) continue;
    return fmt::format("the gang has {} of the {} pods that it needs of task {}", by_task[task],
                       least, echo(task));
  }
  std::vector<int> whole(sub_groups.size());
  for (const auto& [found, pods] : by_sub_group) {
    if (pods >= sub_groups[found.policy].size) ++whole[found.policy];
  }
  for (std::size_t i = 0; i < sub_groups.size(); ++i) {
    const SubGroupPolicy& policy = sub_groups[i];
    if (whole[i] >= policy.min_groups) continue;
    return fmt::format(
        "the gang has {} of the {} whole sub-groups {} that it needs, of {} pods each", whole[i],
        policy.min_groups, echo(policy.name), policy.size);
  }
  return std::nullopt;
}

std::optional<PodGroup> implied_group(const Pod& pod) {
  const Membership& member = *pod.membership;
  if (!member.gang || member.size == 0) return std::nullopt;
  return PodGroup{
      .meta = {.ns = member.gang->ns, .name = member.gang->name, .created = pod.meta.created},
      .dialect = member.gang->dialect,
      .min_members = member.size,
      .queue = member.queue,
      .priority_class = pod.terms->priority_class,
      .nearness = member.nearness};
}

void read_object(const Json& json, VolcanoPodGroup& group) {
  read_group(json, Dialect::kVolcano, group);
}

void read_object(const Json& json, PluginsPodGroup& group) {
  read_group(json, Dialect::kSchedulerPlugins, group);
}

}  // namespace berth::kube
