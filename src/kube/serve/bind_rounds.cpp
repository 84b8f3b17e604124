// The binder's requests. There is no way to bind several pods at once, nor to unbind one, so a
// start goes on for as long as part of it stands and the rest still might.

#include <algorithm>

#include "berth/kube/serve/binder.hpp"
#include "berth/kube/serve/start_mark.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

/// For a write that the server had begun when its time ran out.
constexpr Time kLandingMargin = std::chrono::seconds(2);

}  // namespace

bool Binder::may_resend(const Attempt& attempt) {
  return !attempt.is_abandoned && wall_time() < attempt.since + attempt.start.patience;
}

void Binder::send_round(Attempt& attempt, Rounds& rounds) {
  const bool is_first = rounds.count() == 1;
  const bool may_send = is_first || (may_resend(attempt) && callbacks_.is_current());
  const bool is_marked = attempt.start.opens_gang && attempt.binds.size() > 1;
  for (std::size_t i = 0; i < attempt.binds.size(); ++i) {
    Bind& bind = attempt.binds[i];
    if (bind.state == Bind::State::kBound || bind.state == Bind::State::kLost) continue;
    const std::optional<std::string> obstacle = is_first ? std::nullopt : obstacle_to(bind);
    if (may_send && !obstacle) {
      rounds.sent();
      ++under_way_;
      const std::string mark = is_marked ? start_mark(attempt.start.pods, i) : "";
      Request request = bind_request(bind.pod, bind.node, mark, settings_.bind_timeout);
      request.time_left = callbacks_.time_in_office;
      outlet_.client().send(std::move(request), [this, &rounds, &bind](const Reply& reply) {
        --under_way_;
        take_answer(rounds, bind, reply);
        advance();
      });
    } else if (bind.state == Bind::State::kOpen) {
      rounds.sent();
      read_back(rounds, bind);
    } else if (obstacle) {
      bind.state = Bind::State::kLost;
      bind.problem = *obstacle;
    }
  }
}

void Binder::take_answer(Rounds& rounds, Bind& bind, const Reply& reply) {
  bind.problem = reply.problem;
  if (reply.outcome == Outcome::kUnknown) {
    bind.doubtful_until = wall_time() + settings_.bind_timeout + kLandingMargin;
  }
  // A conflict is also the answer for a pod that is bound already, even to the same node.
  if (!reply.is_done() && (bind.doubtful_until || is_overtaken(reply))) {
    bind.state = Bind::State::kOpen;
    read_back(rounds, bind);
    return;
  }
  bind.state = reply.is_done() ? Bind::State::kBound : Bind::State::kRefused;
  rounds.answered();
}

/// The bind stays open if this does not tell.
void Binder::read_back(Rounds& rounds, Bind& bind) {
  const bool is_last_word = wall_time() >= bind.doubtful_until.value_or(Time{});
  const auto judge = [&bind, is_last_word](const Pod& pod) {
    if (pod.meta.uid == bind.pod.uid && !pod.node.empty()) {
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
    rounds.answered();
  });
}

void Binder::judge_round(Handle attempt, Rounds& rounds) {
  const auto has = [&](Bind::State state) {
    return std::ranges::count(attempt->binds, state, &Bind::state) > 0;
  };
  using enum Bind::State;
  if (has(kOpen) || (has(kRefused) && has(kBound) && may_resend(*attempt))) {
    rounds.begin_after_pause();
  } else {
    finish(attempt);
  }
}

}  // namespace berth::kube
