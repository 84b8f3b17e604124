#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/serve/orders.hpp"
#include "berth/kube/serve/outlet.hpp"
#include "berth/kube/serve/pace.hpp"
#include "berth/kube/serve/reasons.hpp"

namespace berth::kube {

class Engine;

/// Tells each waiting pod why it waits, in its status and in an event.
///
/// It goes round all the waiting units after anything has changed, a little at a time, and writes
/// only what a pod does not say already.
class Reporter {
 public:
  /// Both must outlive it, but the client must not turn after it has gone. `changed` is called when
  /// `alarm` may have changed.
  Reporter(Outlet& outlet, Tracker& tracker, std::function<void()> changed)
      : outlet_(outlet), tracker_(tracker), changed_(std::move(changed)) {}

  /// Any verdict may have changed.
  void on_news();
  /// `engine` is up to date. While `yields`, it writes only once a round is long overdue.
  void advance(Engine& engine, bool yields);
  std::optional<Time> alarm() const;

  /// The unit is looked at again if the write fails.
  void post(const StartNotice& notice);

 private:
  bool is_in_round() const { return !left_.empty() || !verdicts_.empty(); }
  void take_next_unit(Engine& engine);
  void report(Tracked& tracked, const Verdict& verdict);
  void look_again_by(Time time);

  Outlet& outlet_;
  Tracker& tracker_;
  std::function<void()> changed_;
  Pace rounds_{std::chrono::milliseconds(250), 20};
  /// When the next round is called for.
  std::optional<Time> wanted_;
  /// The serials that this round has yet to visit, the last first.
  std::vector<std::uint64_t> left_;
  /// Those of one unit that have yet to be looked at, by uid.
  std::vector<std::pair<std::string, Verdict>> verdicts_;
  Clock::Duration spent_{};
  Time resumes_{};
};

}  // namespace berth::kube
