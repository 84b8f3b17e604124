#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "berth/kube/objects/reader.hpp"
#include "berth/kube/serve/outlet.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// Writes claims until they agree with berth's pods. One that is starting gets the finalizer, then
/// the allocation and its place among the users. One that is neither starting nor bound loses that
/// place, and the last takes the allocation with it.
///
/// So a failed start and a crashed leader's leavings are undone alike.
class ClaimWriter {
 public:
  struct Callbacks {
    /// Whether the tracker may be relied on. Nothing is written while it may not.
    std::function<bool()> is_current{};
    /// A write has been answered.
    std::function<void()> changed{};
  };

  /// All that it is given must outlive it, but the client must not turn after it has gone.
  ClaimWriter(Outlet& outlet, Tracker& tracker, const Settings& settings, Callbacks callbacks);

  /// Sends the claim's next write, if it is due one. Must follow any change to it or to its pods.
  void reconcile(const std::string& key);
  /// For one that has stopped leading, and for one that leads again.
  void pause() { is_paused_ = true; }
  void resume() { is_paused_ = false; }
  bool is_idle() const { return under_way_ == 0; }

  /// Whether a pod that `awaits_claims` may be bound, so far as this one goes.
  static bool is_written(const TrackedClaim& claim, const Tracked& user);

 private:
  struct Write {
    Request request{};
    /// If it can be made in protobuf too, makes that body from the claim. See claim_protobuf.hpp.
    std::function<std::optional<std::string>(std::string_view)> edit{};
  };

  std::optional<Write> next_write(const TrackedClaim& claim) const;
  void send(TrackedClaim& claim, const Write& write);
  void resend_in_protobuf(TrackedClaim& claim, const Write& write, const Reply& refusal);
  void finish_write(TrackedClaim& claim, const Reply& reply);
  void take_answer(TrackedClaim& claim, const Reply& reply);
  void look_again(const TrackedClaim& claim);

  Outlet& outlet_;
  Tracker& tracker_;
  const Settings& settings_;
  Callbacks callbacks_;
  Reader reader_;
  /// The claims that wait for some time to pass.
  std::set<std::string> resting_;
  Timer timer_;
  std::size_t under_way_ = 0;
  bool is_paused_ = false;
};

}  // namespace berth::kube
