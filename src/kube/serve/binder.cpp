// A start until its binds are sent, and after they are over. Its claims are in
// bind_claims.cpp, and the binds in bind_rounds.cpp.

#include "berth/kube/serve/binder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/serve/devices/last_look.hpp"
#include "berth/kube/serve/reasons.hpp"
#include "berth/kube/serve/volumes.hpp"
#include "berth/live/log.hpp"
#include "berth/queueing/pacing.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth::kube {
namespace {

/// kube-scheduler's.
constexpr Time kVolumePatience = std::chrono::minutes(10);
/// How soon a start that waits for volumes notices that a pod or a node has gone.
constexpr Time kVolumePoll = std::chrono::seconds(1);
/// Twice what the client sends at once. The rest wait here, so that their last look is a late one.
constexpr std::size_t kMostBindsUnderWay = 32;

constexpr Backoff kPausesBetweenBinds(std::chrono::milliseconds(200), std::chrono::seconds(2));

}  // namespace

Binder::Binder(Outlet& outlet, Mirror& mirror, Tracker& tracker, const Settings& settings,
               Callbacks callbacks)
    : outlet_(outlet),
      mirror_(mirror),
      tracker_(tracker),
      settings_(settings),
      callbacks_(std::move(callbacks)),
      claim_writer_(outlet, tracker, settings, {callbacks_.is_current, callbacks_.changed}),
      locks_(outlet, mirror, tracker) {}

void Binder::begin(Start start) {
  const auto attempt = attempts_.emplace(attempts_.end());
  attempt->start = std::move(start);
  attempt->since = wall_time();
  bool has_claims = false;
  for (const std::string& uid : attempt->start.pods) {
    const Tracked& tracked = *tracker_.find(uid);
    has_claims |= !tracked.pod.claims.empty();
    Bind& bind = attempt->binds.emplace_back(Bind{tracked.pod.meta, tracked.assumed});
    for (const TrackedClaim* claim : tracked.claims) bind.plans.push_back(claim->assumed);
  }
  has_claims ? write_volumes(attempt) : ready_.push_back(attempt);
}

void Binder::write_volumes(Handle attempt) {
  awaiting_volumes_.push_back(attempt);
  checked_revision_.reset();
  for (const VolumeWrite& write : attempt->start.volumes) {
    ++attempt->volume_writes;
    const auto answered = [this, attempt, &write](const Reply& reply) {
      if (!reply.is_done()) {
        write.retract(mirror_.storage);
        ++mirror_.revisions.storage;
        attempt->fault = reply.problem;
      }
      checked_revision_.reset();
      callbacks_.changed();
      if (--attempt->volume_writes > 0 || !attempt->is_abandoned) return;
      std::erase(awaiting_volumes_, attempt);
      give_up(attempt, "");
    };
    outlet_.client().send({.lane = Lane::kBind,
                           .method = Method::kMergePatch,
                           .path = write.path,
                           .body = write.patch},
                          answered);
  }
}

/// Says what it still waits for, if anything, unless it finds a fault.
std::string Binder::look_at_volumes(Attempt& attempt) {
  std::string delay;
  for (const Bind& bind : attempt.binds) {
    if (attempt.fault.empty()) attempt.fault = obstacle_to(bind).value_or("");
    if (!attempt.fault.empty()) break;
    const Pod& pod = tracker_.find(bind.pod.uid)->pod;
    // Someone else has bound it, and its node need not even exist.
    if (!pod.node.empty()) continue;
    const auto [awaited, fault] = volume_progress({&pod, mirror_.node(bind.node)}, mirror_.storage);
    attempt.fault = fault;
    if (awaited.empty() || !delay.empty()) continue;
    delay = fmt::format("the pod {} has the node {}, and waits for its volume claim {} to be bound",
                        bind.pod.name, bind.node, awaited);
  }
  return delay;
}

void Binder::check_volumes() {
  checked_revision_ = mirror_.revisions.storage;
  std::erase_if(awaiting_volumes_, [&](Handle attempt) {
    if (attempt->volume_writes > 0) return false;
    const std::string delay = look_at_volumes(*attempt);
    std::string& fault = attempt->fault;
    const bool is_done = delay.empty();
    if (fault.empty() && !is_done && wall_time() >= attempt->since + kVolumePatience) {
      fault = "its volumes were not bound in ten minutes";
    }
    if (!fault.empty()) {
      give_up(attempt, std::string(fault));
      return true;
    }
    if (is_done) ready_.push_back(attempt);
    if (wall_time() < attempt->since + kVolumePoll) return is_done;
    for (const Bind& bind : attempt->binds) {
      set_delay(bind, {std::string(is_done ? "" : kWaitingForVolumes), delay});
    }
    return is_done;
  });
}

void Binder::set_delay(const Bind& bind, const Verdict& delay) {
  Tracked* const tracked = tracker_.find(bind.pod.uid);
  if (tracked != nullptr && std::exchange(tracked->delay, delay) != delay)
    tracker_.touch(*tracked->unit);
}

/// The server checks none of this, and the engine decided on what it knew then.
std::optional<std::string> Binder::obstacle_to(const Bind& bind) {
  const Tracked* const tracked = tracker_.find(bind.pod.uid);
  if (!tracked || !tracked->is_live() || tracked->is_leaving()) {
    return fmt::format("the pod {} has gone", bind.pod.name);
  }
  const Pod& pod = tracked->pod;
  if (!pod.node.empty()) return std::nullopt;
  const Node* const node = mirror_.node(bind.node);
  const auto about_node = [&](std::string_view fault) {
    return fmt::format("the node {} {}", bind.node, fault);
  };
  if (!node || !settings_.pool.matches(node->labels)) return about_node("has left berth's pool");
  if (const auto refusal = pod.filter->refusal(*node)) return about_node(*refusal);

  if (auto why = device_obstacle(*tracked, *node, mirror_, tracker_)) return why;

  const auto resource = tracker_.lack_of(*tracked, *node);
  return resource ? std::optional(about_node(fmt::format("no longer has enough {}", *resource)))
                  : std::nullopt;
}

void Binder::advance() {
  if (!callbacks_.is_current()) return;
  if (volume_alarm().value_or(Time::max()) <= wall_time()) {
    volume_checks_.work([&] { check_volumes(); });
  }
  check_claims();
  while (!ready_.empty() && under_way_ + awaiting_claims_.size() < kMostBindsUnderWay) {
    const auto attempt = ready_.front();
    ready_.pop_front();
    launch(attempt);
  }
}

std::optional<Time> Binder::alarm() const {
  if (awaiting_claims_.empty()) return volume_alarm();
  return sooner(volume_alarm(), awaiting_claims_.front()->since + settings_.bind_timeout);
}

std::optional<Time> Binder::volume_alarm() const {
  if (awaiting_volumes_.empty()) return std::nullopt;
  return volume_checks_.due() +
         (checked_revision_ == mirror_.revisions.storage ? kVolumePoll : Time{});
}

std::optional<std::string> Binder::obstacle_to(const Attempt& attempt) {
  for (const Bind& bind : attempt.binds) {
    if (std::optional<std::string> why = obstacle_to(bind)) return why;
  }
  return std::nullopt;
}

void Binder::launch(Handle attempt) {
  if (const std::optional<std::string> why = obstacle_to(*attempt)) {
    give_up(attempt, *why);
  } else if (std::ranges::all_of(attempt->binds, [](const Bind& it) { return it.plans.empty(); })) {
    begin_binds(attempt);
  } else {
    attempt->since = wall_time();
    awaiting_claims_.push_back(attempt);
    set_awaits_claims(*attempt, true);
    // They may be written already, by an earlier leader.
    callbacks_.changed();
  }
}

void Binder::begin_binds(Handle attempt) {
  attempt->since = wall_time();
  attempt->rounds
      .emplace(
          outlet_.client().loop(), kPausesBetweenBinds,
          [this, attempt](Rounds& rounds) { send_round(*attempt, rounds); },
          [this, attempt](Rounds& rounds) { judge_round(attempt, rounds); })
      .begin();
}

void Binder::drop_unsent() {
  for (const Handle attempt : std::exchange(ready_, {})) give_up(attempt, "");
  for (const Handle attempt : std::exchange(awaiting_claims_, {})) give_up(attempt, "");
  std::erase_if(awaiting_volumes_, [&](Handle attempt) {
    attempt->is_abandoned = true;
    if (attempt->volume_writes > 0) return false;
    give_up(attempt, "");
    return true;
  });
}

void Binder::abandon() {
  claim_writer_.pause();
  drop_unsent();
  for (Attempt& attempt : attempts_) attempt.is_abandoned = true;
}

/// For a start of which nothing was sent.
void Binder::give_up(Handle attempt, const std::string& why) {
  for (Bind& bind : attempt->binds) {
    bind.state = Bind::State::kLost;
    bind.problem = why;
  }
  finish(attempt);
}

void Binder::finish(Handle attempt) {
  const auto bound = std::ranges::count(attempt->binds, Bind::State::kBound, &Bind::state);
  const bool is_partial = attempt->start.opens_gang && bound < std::ssize(attempt->binds);
  for (Bind& bind : attempt->binds) {
    if (bind.state != Bind::State::kBound) give_up_lock(bind);
    Tracked* const tracked = tracker_.find(bind.pod.uid);
    if (!tracked) continue;
    settle(*tracked, bind);
    std::optional<Time>& since = tracked->unit->unfinished_since;
    if (is_partial && bind.state == Bind::State::kBound && !since) since = attempt->since;
  }
  set_awaits_claims(*attempt, false);
  attempts_.erase(attempt);
  callbacks_.changed();
}

void Binder::settle(Tracked& tracked, const Bind& bind) {
  tracked.is_starting = false;
  tracked.delay = {};
  tracker_.touch(*tracked.unit);
  const std::string name = bind.pod.full_name();
  if (bind.state == Bind::State::kBound) {
    if (tracked.pod.node.empty()) tracker_.assume(tracked, bind.node);
    outlet_.vitals().bound(std::max(Time{}, wall_time() - bind.pod.created));
    outlet_.tell(bind.pod, kScheduled,
                 fmt::format("Successfully assigned {} to {}", name, bind.node));
    live::log(live::Level::kDebug, "bound", {{"pod", name}, {"node", bind.node}});
    return;
  }
  tracker_.assume(tracked, "");
  if (bind.problem.empty()) return;
  tracked.rests_until = wall_time() + Setbacks{}.rest_after(tracked.failures++);
  tracked.failure = "the pod could not be bound, and will be tried again: " + bind.problem;
  outlet_.vitals().count(live::Vitals::Count::kFailedBinds);
  live::log(live::Level::kWarning, "could not bind",
            {{"pod", name}, {"node", bind.node}, {"problem", bind.problem}});
}

}  // namespace berth::kube
