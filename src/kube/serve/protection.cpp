// Which running jobs may be disturbed.

#include <algorithm>

#include "berth/kube/serve/engine.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// As between two moves of one job in the engine, to which a replacement is another job.
constexpr Time kRestAfterMove = std::chrono::hours(1);

/// Whether its leaving would free none of some claim's devices.
bool shares_claim_beyond(std::span<Tracked* const> pods, const Tracked& tracked) {
  const auto is_outsider = [&](const Tracked* user) {
    return user->takes_room() && std::ranges::count(pods, user) == 0;
  };
  return std::ranges::any_of(tracked.claims, [&](const TrackedClaim* claim) {
    return claim != nullptr && claim->users.size() > 1 &&
           std::ranges::any_of(claim->users, is_outsider);
  });
}

}  // namespace

bool will_soon_go(const Tracked* tracked) {
  const Time now = wall_time();
  return tracked->is_leaving() && now < tracked->stopped_at.value_or(now) + kPatienceForLeavers;
}

std::string name_to_tell(const Pod& pod, std::span<Tracked* const> hearers) {
  const auto is_kin = [&](const Tracked* hearer) { return hearer->pod.meta.ns == pod.meta.ns; };
  return std::ranges::all_of(hearers, is_kin) ? pod.meta.full_name() : pod.meta.uid;
}

Pods Engine::still_doomed() {
  std::erase_if(doomed_, [&](const std::string& uid) {
    const Tracked* const tracked = tracker_.find(uid);
    return !tracked || !tracked->is_doomed || tracked->pod.meta.terminating;
  });
  Pods pods;
  for (const std::string& uid : doomed_) pods.push_back(tracker_.find(uid));
  return pods;
}

/// The server has the last word, but a plan that it would refuse halfway is better not begun.
bool Engine::budgets_allow(std::span<Tracked* const> pods, std::span<Tracked* const> doomed) const {
  absl::flat_hash_map<const DisruptionBudget*, std::ptrdiff_t> drawn;
  for (const Tracked* tracked : pods) {
    if (tracked->pod.meta.terminating) continue;
    const std::string& space = tracked->pod.meta.ns;
    // The server evicts no pod that has two.
    int budgets = 0;
    for (auto one = mirror_.budgets.lower_bound(space + '/');
         one != mirror_.budgets.end() && one->second.meta.ns == space; ++one) {
      const DisruptionBudget& budget = one->second;
      if (!budget.counts(tracked->pod)) continue;
      const auto draws = [&](const Tracked* other) { return budget.counts(other->pod); };
      const auto [so_far, is_new] = drawn.try_emplace(&budget);
      if (is_new) so_far->second = std::ranges::count_if(doomed, draws);
      if (++budgets > 1 || ++so_far->second > budget.allowed) return false;
    }
  }
  return true;
}

void Engine::mind_budgets(const Unit& unit) {
  if (!settings_.may_evict()) return;
  for (const JobId id : jobs_of(unit)) {
    const Slot& slot = slots_[id];
    if (slot.state != Slot::State::kRunning || slot.kind >= Slot::Kind::kForeign) continue;
    const Pods pods = slot.pods();
    const bool is_unhindered =
        std::ranges::none_of(pods,
                             [&](const Tracked* tracked) {
                               return tracked->is_starting || shares_claim_beyond(pods, *tracked);
                             }) &&
        budgets_allow(pods);
    if (settings_.preemption.any()) mind_preemption(id, is_unhindered);
    if (!settings_.defrag.enabled) continue;

    const auto has_agreed = [&](const Tracked* tracked) {
      const Time ripe = tracked->moved_at ? *tracked->moved_at + kRestAfterMove : Time{};
      if (ripe > wall_time()) tracker_.touch_at(unit, ripe);
      return tracked->pod.membership->movable && !tracked->is_leaving() && ripe <= wall_time();
    };
    scheduler_.set_movable(
        id, slot.is_mobile && is_unhindered && std::ranges::all_of(pods, has_agreed));
  }
}

void Engine::mind_preemption(JobId id, bool is_unhindered) {
  Slot& slot = slots_[id];
  const Pods pods = slot.pods();
  const auto may_go = [](const Tracked* tracked) { return tracked->pod.membership->preemptable; };
  slot.is_ending = std::ranges::all_of(pods, &Tracked::is_leaving);
  const bool preemptible = slot.is_ending ? std::ranges::all_of(pods, will_soon_go)
                                          : is_unhindered && std::ranges::all_of(pods, may_go);
  if (slot.is_ending && preemptible) {
    scheduler_.mark_ending(id);
    tracker_.touch_at(*slot.unit,
                      pods.front()->stopped_at.value_or(wall_time()) + kPatienceForLeavers);
  }
  if (std::exchange(slot.submission.preemptible, preemptible) != preemptible) {
    scheduler_.set_preemptible(id, preemptible);
  }
}

}  // namespace berth::kube
