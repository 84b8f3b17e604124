// The part of the tracker that keeps pods and their ResourceClaims in step.

#include <algorithm>
#include <utility>

#include "berth/kube/serve/tracker.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// kube-controller-manager takes milliseconds to free the claims of a pod that has ended. Whoever
/// was promised the pod's room would find its devices still taken if it did not wait for that.
constexpr Time kLongestLinger = std::chrono::seconds(10);

bool has_reservation(const Tracked& tracked) {
  return std::ranges::any_of(tracked.claims, [&](const TrackedClaim* claim) {
    return claim != nullptr && claim->is_reserved_for(tracked.pod.meta.uid);
  });
}

/// All that bears on its pods.
auto what_pods_heed(const ResourceClaim& claim) {
  return std::tuple(std::tie(claim.meta.uid, claim.meta.terminating, claim.meta.problem,
                             claim.owner, claim.spec, claim.allocation),
                    claim.consumers.size() >= kMostConsumers);
}

}  // namespace

void Tracker::touch_claim(TrackedClaim& claim) {
  claims_.touch(claim);
  for (const Tracked* user : claim.users) touch(*user->unit);
}

void Tracker::join_claims(Tracked& tracked) {
  const Pod& pod = tracked.pod;
  std::vector<TrackedClaim*> claims;
  claims.reserve(pod.device_claims.size());
  for (const DeviceClaimUse& use : pod.device_claims) {
    claims.push_back(use.name.empty() ? nullptr : &claims_.at(pod.meta.ns + '/' + use.name));
  }
  if (claims == tracked.claims) return;
  leave_claims(tracked);
  tracked.claims = std::move(claims);
  for (TrackedClaim* claim : tracked.claims) {
    if (!claim) continue;
    claim->users.push_back(&tracked);
    touch_claim(*claim);
  }
}

void Tracker::leave_claims(Tracked& tracked) {
  for (TrackedClaim* claim : std::exchange(tracked.claims, {})) {
    if (!claim) continue;
    std::erase(claim->users, &tracked);
    touch_claim(*claim);
  }
}

void Tracker::take_version(TrackedClaim& claim, ResourceClaim update) {
  const bool matters = !claim.seen || what_pods_heed(*claim.seen) != what_pods_heed(update);
  const bool is_another = claim.seen && claim.seen->meta.uid != update.meta.uid;
  if (is_another || (update.allocation && !settings_.dry_run)) claim.assumed.reset();
  claim.seen = std::move(update);
  matters ? touch_claim(claim) : claims_.touch(claim);
}

void Tracker::put(ResourceClaim claim) {
  TrackedClaim& tracked = claims_.at(claim.meta.full_name());
  if (std::ranges::count(tracked.superseded, claim.meta.version) > 0) return;
  tracked.superseded.clear();
  if (tracked.seen && tracked.seen->meta.version == claim.meta.version &&
      !claim.meta.version.empty())
    return;
  take_version(tracked, std::move(claim));
}

void Tracker::put_written(ResourceClaim claim) {
  TrackedClaim& tracked = claims_.at(claim.meta.full_name());
  tracked.superseded.push_back(tracked.writing.version);
  take_version(tracked, std::move(claim));
}

void Tracker::erase_claim(const std::string& key) {
  TrackedClaim& claim = claims_.at(key);
  claim.seen.reset();
  claim.assumed.reset();
  touch_claim(claim);
}

void Tracker::assume(TrackedClaim& claim, std::shared_ptr<const PlannedAllocation> plan) {
  claim.assumed = std::move(plan);
  touch_claim(claim);
}

void Tracker::drop_unused_plan(TrackedClaim& claim) {
  const auto needs_it = [](const Tracked* user) {
    return user->takes_room() && (user->is_starting || user->is_followed);
  };
  if (claim.assumed && std::ranges::none_of(claim.users, needs_it)) assume(claim, nullptr);
}

/// For a pod that is about to be marked as ended or gone.
void Tracker::linger(Tracked& tracked) {
  if (tracked.lingers_until || !tracked.takes_room() || tracked.is_followed ||
      settings_.only_looks || !has_reservation(tracked)) {
    return;
  }
  touch_at(*tracked.unit, tracked.lingers_until.emplace(wall_time() + kLongestLinger));
  lingering_.push_back(&tracked);
}

void Tracker::end_lingering() {
  const Time now = wall_time();
  std::erase_if(lingering_, [&](Tracked* tracked) {
    if (now < tracked->lingers_until && has_reservation(*tracked)) return false;
    tracked->lingers_until.reset();
    refile(*tracked);
    return true;
  });
}

}  // namespace berth::kube
