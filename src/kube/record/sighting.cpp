#include "berth/kube/record/sighting.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "berth/kube/serve/muster.hpp"

namespace berth::kube {
namespace {

using Sightings = std::vector<const Sighting*>;

/// The time of the last of the first `least`.
std::optional<Time> time_of_minimum(std::span<const Sighting* const> members, int least,
                                    std::optional<Time> (*time_of)(const Sighting&)) {
  std::vector<Time> times;
  for (const Sighting* member : members) {
    if (const std::optional<Time> time = time_of(*member)) times.push_back(*time);
  }
  if (std::ssize(times) < least) return std::nullopt;
  std::ranges::nth_element(times, times.begin() + (least - 1));
  return times[least - 1];
}

/// Those that ran, or else that waited, without any that took the place of another.
Sightings workers_among(std::span<const Sighting* const> members, int least, bool has_started) {
  const auto came = [&](const Sighting* it) { return has_started ? it->bound : it->submitted; };
  Sightings all(members.begin(), members.end());
  std::erase_if(all, [&](const Sighting* it) { return !came(it); });
  std::ranges::stable_sort(all, {}, came);
  Sightings workers;
  std::multiset<Time> vacancies;
  for (const Sighting* member : all) {
    if (std::ssize(workers) >= least && !vacancies.empty() && *vacancies.begin() <= came(member)) {
      vacancies.erase(vacancies.begin());
    } else {
      workers.push_back(member);
    }
    if (member->ended || member->pod().meta.terminating) {
      vacancies.insert(member->ended.value_or(Time{}));
    }
  }
  return workers;
}

NamedCloseness named_closeness(const Nearness& nearness, const Terrain& terrain) {
  if (terrain.tiers().refusal(nearness)) return {};
  const auto name = [&](std::optional<int> level) {
    return level && *level > 0 && *level < terrain.cluster().top_level()
               ? std::string(terrain.cluster().name_of_level(*level))
               : "";
  };
  const auto [require, prefer] = terrain.tiers().closeness(nearness);
  return {name(require), name(prefer)};
}

/// How many pods like this one are to be how near each other. Zero stands for all of them.
std::pair<int, Nearness> circle_of(const Pod& pod, const PodGroup* group) {
  const Membership& member = *pod.membership;
  if (member.slice_size > 0) return {member.slice_size, member.slice_nearness};
  if (const std::optional<SubGroup> part = group ? group->sub_group_of(pod) : std::nullopt) {
    const SubGroupPolicy& policy = group->sub_groups[part->policy];
    return {policy.size, policy.nearness};
  }
  return {0, member.task_nearness};
}

std::vector<RecordedRole> roles_of(const Sightings& workers, const Terrain& terrain) {
  std::vector<RecordedRole> roles;
  std::map<std::tuple<RecordedWorker, int, NamedCloseness, std::string>, std::size_t> places;
  for (const Sighting* member : workers) {
    const auto [size, nearness] = circle_of(member->pod(), member->tracked->unit->group.get());
    const NamedCloseness near = named_closeness(nearness, terrain);
    const bool has_groups = near != NamedCloseness{};
    const Likeness likeness = member->likeness.value_or(Likeness{});
    const auto [place, is_new] =
        places.try_emplace({likeness.worker, has_groups ? size : 1, near,
                            has_groups ? member->pod().membership->task : ""},
                           roles.size());
    if (is_new) roles.push_back({likeness.worker, 0, 0, has_groups ? size : 1, near});
    RecordedRole& role = roles[place->second];
    ++role.workers;
    if (!likeness.place.empty()) role.nodes.push_back(likeness.place);
  }
  for (RecordedRole& role : roles) {
    if (role.group_size == 0) role.group_size = role.workers;
    if (role.group_size > 1 && role.workers % role.group_size == 0) continue;
    role.group_size = 1;
    role.group = {};
  }
  return roles;
}

/// For a gang such as one whose every pod is pinned to a node of its own: each may then use the
/// nodes of all. If that is not enough, the rarest kinds count as the first.
void thin_out(std::vector<RecordedRole>& roles, NodeLog& log, Time now) {
  if (roles.size() <= kMostRecordedRoles) return;
  std::set<std::string> nodes;
  for (const RecordedRole& role : roles) {
    for (const std::size_t place : log.sets[role.worker.node_set].members) {
      nodes.insert(log.nodes[place].name);
    }
  }
  const auto is_any = [&](const std::string& name) { return nodes.contains(name); };
  const std::size_t set = log.set_of("any of a gang's", is_any, now);
  std::vector<RecordedRole> fewer;
  std::ranges::stable_sort(roles, std::greater{}, &RecordedRole::workers);
  for (RecordedRole& role : roles) {
    role.worker.node_set = set;
    auto like = std::ranges::find(fewer, role.worker, &RecordedRole::worker);
    if (like == fewer.end()) {
      like =
          fewer.size() < kMostRecordedRoles ? fewer.insert(like, {role.worker, 0}) : fewer.begin();
    }
    like->workers += role.workers;
    like->nodes.insert(like->nodes.end(), role.nodes.begin(), role.nodes.end());
  }
  roles = std::move(fewer);
}

/// The commonest kinds of worker are the ones that a gang does without.
void mark_elastic(std::vector<RecordedRole>& roles, int spare) {
  std::ranges::stable_sort(roles, std::greater{}, &RecordedRole::workers);
  for (RecordedRole& role : roles) {
    if (role.group_size > 1) continue;
    role.elastic = std::clamp(spare, 0, role.workers - 1);
    spare -= role.elastic;
  }
}

std::string queue_named_by(const Pod& pod, const PodGroup* group) {
  if (group != nullptr && !group->queue.empty()) return group->queue;
  if (!pod.membership->queue.empty()) return pod.membership->queue;
  return std::string(pod.labels->value("kueue.x-k8s.io/queue-name"));
}

bool may_be_moved(const Sighting* member) {
  const Controller& owner = member->pod().terms->controller;
  return member->pod().membership->movable && !owner.uid.empty() && owner.kind != "DaemonSet" &&
         owner.kind != "Node";
}

}  // namespace

std::optional<int> minimum_of(std::span<const Sighting* const> members) {
  const PodGroup* const group = members.front()->tracked->unit->group.get();
  int least = group ? std::max(group->min_members, 1) : 0;
  for (const Sighting* member : members) least = std::max(least, member->pod().membership->size);
  return least > 0 ? std::optional(least) : std::nullopt;
}

bool is_of_lone_pods(const Unit& unit) {
  if (!unit.gang || (!unit.group && unit.gang->is_automatic())) return true;
  if (unit.group && (unit.group->min_members > 1 || unit.group->nearness != Nearness{}))
    return false;
  return std::ranges::all_of(unit.pods, [&](const Tracked* tracked) {
    const Membership& member = *tracked->pod.membership;
    return (unit.group || member.size == 1) && member.nearness == Nearness{};
  });
}

RecordedJob job_of(std::span<const Sighting* const> members, int least, const Terrain& terrain,
                   const Mirror& mirror, NodeLog& log, Time now) {
  RecordedJob job;
  job.started = time_of_minimum(members, least, [](const Sighting& it) { return it.bound; });
  job.submitted = time_of_minimum(members, least, [](const Sighting& it) {
                    return std::optional(it.submitted);
                  }).value_or(now);
  job.roles = roles_of(workers_among(members, least, job.started.has_value()), terrain);
  thin_out(job.roles, log, now);
  mark_elastic(job.roles, job.workers() - least);
  for (RecordedRole& role : job.roles) {
    if (!job.started) role.nodes.clear();
  }

  const Pod& first = members.front()->pod();
  const Unit& unit = *members.front()->tracked->unit;
  const PodGroup* const group = unit.group.get();
  const bool group_says = group != nullptr && group->nearness != Nearness{};
  job.closeness =
      named_closeness(group_says ? group->nearness : first.membership->nearness, terrain);
  job.queue = queue_named_by(first, group);
  job.movable = std::ranges::all_of(members, may_be_moved);
  job.preemptible = std::ranges::all_of(
      members, [](const Sighting* it) { return it->pod().membership->preemptable; });

  Pods pods;
  for (const Sighting* member : members) pods.push_back(member->tracked);
  const Submission terms = terms_of(pods, group, mirror);
  job.priority = terms.priority;
  job.time_limit = terms.time_limit;
  job.service = terms.service;
  return job;
}

}  // namespace berth::kube
