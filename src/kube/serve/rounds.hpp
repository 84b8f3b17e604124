#pragma once

#include <functional>
#include <utility>

#include "berth/kube/client/backoff.hpp"
#include "berth/kube/client/event_loop.hpp"

namespace berth::kube {

/// Requests that go out together, and again after a pause for as long as they have to.
class Rounds {
 public:
  using Step = std::function<void(Rounds&)>;

  /// `send` makes a round's requests. `judge` is called when all have been answered, and may
  /// destroy this.
  Rounds(EventLoop& loop, Backoff pauses, Step send, Step judge)
      : timer_(loop, [this] { begin(); }),
        pauses_(pauses),
        send_(std::move(send)),
        judge_(std::move(judge)) {}

  void begin() {
    ++count_;
    // The round itself counts as a request, so that it ends even if nothing is sent.
    unanswered_ = 1;
    send_(*this);
    answered();
  }
  void begin_after_pause() { timer_.set_in(pauses_.next()); }

  void sent() { ++unanswered_; }
  void answered() {
    if (--unanswered_ == 0) Step{judge_}(*this);
  }

  /// With the present one.
  int count() const { return count_; }

 private:
  Timer timer_;
  Backoff pauses_;
  Step send_;
  Step judge_;
  int count_ = 0;
  int unanswered_ = 0;
};

}  // namespace berth::kube
