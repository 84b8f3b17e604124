#include "berth/kube/serve/draft.hpp"

#include <algorithm>
#include <functional>

namespace berth::kube {

Draft::Draft(const Muster& muster, std::span<Tracked* const> members,
             std::span<Tracked* const> candidates)
    : candidates_(candidates), is_taken_(candidates.size()), part_of_(candidates.size()) {
  const PodGroup* const group = muster.group();
  if (!group) {
    for (std::size_t i = 0; i < candidates.size(); ++i) add(i, minimum_);
    return;
  }
  for (const auto counted : {members, std::span<Tracked* const>(muster.succeeded())}) {
    for (const Tracked* tracked : counted) {
      ++count_;
      ++by_task_[tracked->pod.membership->task];
      if (Part* part = part_for(*group, tracked->pod)) ++part->has;
    }
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    Part* const part = part_of_[i] = part_for(*group, candidates[i]->pod);
    if (!part) continue;
    ++part->spare;
    part->candidates.push_back(i);
  }

  complete_sub_groups(*group);
  for (const auto& [task, least] : group->task_minima) {
    for (std::size_t i = 0; i < candidates.size() && by_task_[task] < least; ++i) {
      if (candidates[i]->pod.membership->task == task) take(i, minimum_);
    }
  }
  const int least = std::max(group->min_members, 1);
  for (std::size_t i = 0; i < candidates.size() && count_ < least; ++i) take(i, minimum_);
}

Draft::Part* Draft::part_for(const PodGroup& group, const Pod& pod) {
  const std::optional<SubGroup> key = group.sub_group_of(pod);
  if (!key) return nullptr;
  return &parts_.try_emplace(*key, Part{group.sub_groups[key->policy].size}).first->second;
}

/// Those that lack the fewest pods come first, and so the ones that are whole already.
void Draft::complete_sub_groups(const PodGroup& group) {
  std::vector<std::vector<Part*>> by_policy(group.sub_groups.size());
  for (auto& [key, part] : parts_) by_policy[key.policy].push_back(&part);
  for (std::size_t policy = 0; policy < by_policy.size(); ++policy) {
    std::ranges::stable_sort(by_policy[policy], std::greater{}, &Part::has);
    int missing = group.sub_groups[policy].min_groups;
    for (const Part* part : by_policy[policy]) {
      if (missing <= 0) break;
      if (part->has >= part->size ||
          (part->spare > 0 && take(part->candidates.front(), minimum_))) {
        --missing;
      }
    }
  }
}

bool Draft::take(std::size_t candidate, Pods& into) {
  const Part* const part = part_of_[candidate];
  if (is_taken_[candidate] || (part != nullptr && part->has + part->spare < part->size))
    return false;
  add(candidate, into);
  for (std::size_t i = 0; part != nullptr && part->has < part->size; ++i) {
    if (!is_taken_[part->candidates[i]]) add(part->candidates[i], into);
  }
  return true;
}

void Draft::add(std::size_t candidate, Pods& into) {
  is_taken_[candidate] = true;
  into.push_back(candidates_[candidate]);
  ++count_;
  ++by_task_[into.back()->pod.membership->task];
  if (Part* const part = part_of_[candidate]) {
    ++part->has;
    --part->spare;
  }
}

Draft::Rest Draft::rest() && {
  Rest rest;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (is_taken_[i]) continue;
    Part* const part = part_of_[i];
    const bool opens_part = part != nullptr && part->has < part->size;
    Pods batch;
    if ((part && part->is_batch) || !take(i, batch)) {
      rest.others.push_back(candidates_[i]);
      continue;
    }
    if (opens_part) part->is_batch = true;
    rest.batches.push_back(std::move(batch));
  }
  return rest;
}

}  // namespace berth::kube
