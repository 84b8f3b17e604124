// The binder's requests. There is no way to bind several pods at once, nor to unbind one, so a
// start goes on for as long as part of it stands and the rest still might.

#include <algorithm>

#include "berth/kube/serve/binder.hpp"
#include "berth/kube/serve/reasons.hpp"
#include "berth/kube/serve/start_mark.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

/// Twice as long as HAMi lets a lock stand.
constexpr Time kPatienceForLocks = std::chrono::minutes(10);

}  // namespace

bool Binder::may_resend(const Attempt& attempt) {
  return !attempt.is_abandoned && wall_time() < attempt.since + attempt.start.patience;
}

void Binder::send_round(Attempt& attempt, Rounds& rounds) {
  const bool is_first = rounds.count() == 1;
  const bool may_send = is_first || (may_resend(attempt) && callbacks_.is_current());
  for (Bind& bind : attempt.binds) {
    if (bind.state == Bind::State::kBound || bind.state == Bind::State::kLost) continue;
    const std::optional<std::string> obstacle = is_first ? std::nullopt : obstacle_to(bind);
    const bool is_queued = bind.state == Bind::State::kQueued;
    const bool may_queue = !attempt.is_abandoned && wall_time() < attempt.since + kPatienceForLocks;
    if ((is_queued ? may_queue : may_send) && !obstacle) {
      rounds.sent();
      const bool is_hamis = !tracker_.find(bind.pod.uid)->hami_shares().empty();
      is_hamis && !bind.has_lock ? ask_for_lock(attempt, rounds, bind)
                                 : send_bind(attempt, rounds, bind);
    } else if (bind.state == Bind::State::kOpen) {
      rounds.sent();
      read_back(rounds, bind);
    } else if (obstacle || is_queued) {
      bind.state = Bind::State::kLost;
      bind.problem = obstacle.value_or("HAMi's lock on its node did not come free");
    }
  }
}

void Binder::ask_for_lock(Attempt& attempt, Rounds& rounds, Bind& bind) {
  bind.wants_lock = true;
  locks_.take(
      bind.node, bind.pod, [this, &attempt, &rounds, &bind](const NodeLocks::Answer& answer) {
        using enum NodeLocks::Answer::Kind;
        bind.has_lock = answer.kind == kTaken;
        set_delay(bind, answer.kind == kBusy ? Verdict{std::string(kWaitingForDevices), answer.why}
                                             : Verdict{});
        const Tracked* const tracked = tracker_.find(bind.pod.uid);
        if (bind.has_lock && !attempt.is_abandoned && callbacks_.is_current() &&
            !obstacle_to(bind) && tracked->pod.node.empty()) {
          send_bind(attempt, rounds, bind);
          return;
        }
        // The next round finds out what stands in the way.
        bind.state = answer.kind == kFailed ? Bind::State::kRefused : Bind::State::kQueued;
        if (tracked && !tracked->pod.node.empty()) bind.state = Bind::State::kLost;
        bind.problem = answer.kind == kFailed ? answer.why : "";
        if (answer.kind != kBusy) give_up_lock(bind);
        callbacks_.changed();
        rounds.answered();
      });
}

void Binder::give_up_lock(Bind& bind) {
  bind.has_lock = false;
  if (std::exchange(bind.wants_lock, false)) locks_.give_up(bind.node, bind.pod);
}

void Binder::send_bind(Attempt& attempt, Rounds& rounds, Bind& bind) {
  Annotations annotations;
  const Tracked& tracked = *tracker_.find(bind.pod.uid);
  if (const Handover* const handover = tracked.handover.get()) {
    const Node* const node = mirror_.node(bind.node);
    if (node != nullptr && node->hami && !handover->shares.empty()) {
      annotations = hami_annotations(*tracked.pod.hami, handover->shares, bind.node,
                                     settings_.has_init_slots(*node->hami), wall_time());
    }
    if (!handover->ring.empty()) annotations.emplace_back(kGpuRing, handover->ring);
  }
  if (attempt.start.opens_gang && attempt.binds.size() > 1) {
    annotations.emplace_back(kStartMark,
                             start_mark(attempt.start.pods, &bind - attempt.binds.data()));
  }
  Request request = bind_request(bind.pod, bind.node, annotations, settings_.bind_timeout);
  request.time_left = callbacks_.time_in_office;
  ++under_way_;
  outlet_.client().send(std::move(request), [this, &rounds, &bind](const Reply& reply) {
    --under_way_;
    take_answer(rounds, bind, reply);
    advance();
  });
}

void Binder::take_answer(Rounds& rounds, Bind& bind, const Reply& reply) {
  bind.problem = reply.problem;
  if (reply.outcome == Outcome::kUnknown) bind.doubtful_until = doubtful_until(settings_);
  // A conflict is also the answer for a pod that is bound already, even to the same node.
  if (!reply.is_done() && (bind.doubtful_until || is_overtaken(reply))) {
    bind.state = Bind::State::kOpen;
    read_back(rounds, bind);
    return;
  }
  bind.state = reply.is_done() ? Bind::State::kBound : Bind::State::kRefused;
  if (!reply.is_done()) give_up_lock(bind);
  rounds.answered();
}

/// The bind stays open if this does not tell.
void Binder::read_back(Rounds& rounds, Bind& bind) {
  const bool is_last_word = wall_time() >= bind.doubtful_until.value_or(Time{});
  const auto judge = [this, &bind, is_last_word](const Pod& pod) {
    if (pod.meta.uid == bind.pod.uid && !pod.node.empty()) {
      if (pod.node != bind.node) give_up_lock(bind);
      bind.state = Bind::State::kBound;
      bind.node = pod.node;
    } else if (pod.meta.uid != bind.pod.uid || pod.meta.terminating) {
      bind.state = Bind::State::kLost;
    } else if (is_last_word) {
      bind.state = Bind::State::kRefused;
      bind.doubtful_until.reset();
    }
  };
  outlet_.client().send(read_request(bind.pod), [this, judge, &rounds, &bind](const Reply& reply) {
    if (reply.status == http::kNotFound) {
      bind.state = Bind::State::kLost;
    } else if (!reply.is_done()) {
      outlet_.troubled(reply);
    } else {
      try {
        judge(reader_.read<Pod>(reply.body));
      } catch (const InputError& error) {
        outlet_.troubled({.problem = error.what()});
      }
    }
    if (bind.state == Bind::State::kLost || bind.state == Bind::State::kRefused) give_up_lock(bind);
    rounds.answered();
  });
}

void Binder::judge_round(Handle attempt, Rounds& rounds) {
  const auto has = [&](Bind::State state) {
    return std::ranges::count(attempt->binds, state, &Bind::state) > 0;
  };
  using enum Bind::State;
  // While nothing stands, a start that has lost a pod is better not begun.
  const bool goes_on = has(kBound) || (!has(kRefused) && !has(kLost));
  if (has(kQueued) && goes_on && !has(kRefused) && callbacks_.is_current()) {
    rounds.begin();
  } else if (has(kOpen) || (has(kQueued) && goes_on) ||
             (has(kRefused) && has(kBound) && may_resend(*attempt))) {
    rounds.begin_after_pause();
  } else {
    finish(attempt);
  }
}

}  // namespace berth::kube
