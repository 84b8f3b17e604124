#include "berth/kube/serve/evictor.hpp"

#include <array>
#include <utility>

#include "berth/live/log.hpp"

namespace berth::kube {
namespace {

/// A few seconds, for a server that is busy; and ten minutes or so, for the rest of a gang.
constexpr int kFewRounds = 3;
constexpr int kManyRounds = 80;
constexpr Backoff kPausesBetweenEvictions(std::chrono::milliseconds(500), std::chrono::seconds(10));

/// A move that has had to wait for its budget may have lost its reason. A gang's goes on.
bool is_needless(const Eviction& eviction, const Tracked& tracked, Tracker& tracker) {
  if (eviction.purpose != Eviction::Purpose::kMove || tracked.unit->pods.size() > 1) return false;
  const Tracked* const heir = tracker.find(eviction.heir);
  return !tracked.pod.membership->movable ||
         (!eviction.heir.empty() && (heir == nullptr || !heir->waits()));
}

}  // namespace

void Evictor::begin(Eviction eviction) {
  const auto drive = drives_.emplace(drives_.end());
  drive->eviction = std::move(eviction);
  drive->rounds
      .emplace(
          outlet_.client().loop(), kPausesBetweenEvictions,
          [this, drive](Rounds& rounds) { send_round(*drive, rounds); },
          [this, drive](Rounds& rounds) { judge_round(drive, rounds); })
      .begin();
}

void Evictor::abandon() {
  for (Drive& drive : drives_) drive.is_abandoned = true;
}

void Evictor::send_round(Drive& drive, Rounds& rounds) {
  std::erase_if(drive.eviction.pods, [&](const std::string& uid) {
    Tracked* const tracked = tracker_.find(uid);
    if (!tracked || tracked->pod.meta.terminating) return true;
    if (rounds.count() > 1 && is_needless(drive.eviction, *tracked, tracker_)) {
      tracked->is_doomed = false;
      tracker_.touch(*tracked->unit);
      return true;
    }
    if (drive.is_abandoned) return false;
    rounds.sent();
    outlet_.client().send(eviction_request(tracked->pod.meta),
                          [this, &drive, &rounds, pod = tracked->pod.meta](const Reply& reply) {
                            take_answer(drive, pod, reply);
                            rounds.answered();
                          });
    return false;
  });
}

void Evictor::take_answer(Drive& drive, const Meta& pod, const Reply& reply) {
  // Without a clear answer it may have gone, and then so must the others.
  if (reply.outcome != Outcome::kRefused && !std::exchange(drive.has_evicted, true) &&
      drive.eviction.purpose == Eviction::Purpose::kUndoing) {
    outlet_.vitals().count(live::Vitals::Count::kUndoneStarts);
  }
  if (!reply.is_done()) {
    if (!is_overtaken(reply)) outlet_.troubled(reply);
    return;
  }
  Eviction& eviction = drive.eviction;
  std::erase(eviction.pods, pod.uid);
  using enum Eviction::Purpose;
  if (eviction.purpose == kPreemption) outlet_.vitals().count(live::Vitals::Count::kPreemptedPods);
  if (eviction.purpose == kMove) outlet_.vitals().count(live::Vitals::Count::kMovedPods);
  static constexpr std::array kEvents{kPreempted, kMoved, kStartUndone};
  outlet_.tell(pod, kEvents.at(static_cast<std::size_t>(eviction.purpose)), eviction.why);
  live::log(live::Level::kInfo, "evicted", {{"pod", pod.full_name()}, {"why", eviction.why}});
}

void Evictor::judge_round(Handle drive, Rounds& rounds) {
  const Eviction& eviction = drive->eviction;
  const int most = drive->has_evicted ? kManyRounds : kFewRounds;
  if (!eviction.pods.empty() && !drive->is_abandoned && rounds.count() < most) {
    rounds.begin_after_pause();
    return;
  }
  for (const std::string& uid : eviction.pods) {
    if (Tracked* const tracked = tracker_.find(uid)) {
      tracked->is_doomed = false;
      tracker_.touch(*tracked->unit);
    }
  }
  drives_.erase(drive);
  changed_();
}

}  // namespace berth::kube
