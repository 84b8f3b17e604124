#pragma once

#include <functional>
#include <list>
#include <optional>

#include "berth/kube/serve/orders.hpp"
#include "berth/kube/serve/outlet.hpp"
#include "berth/kube/serve/rounds.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// Carries out evictions. Once one of a gang's pods has gone the rest are of no use, so it keeps
/// asking for those. Otherwise it soon gives up, and the pods are no longer doomed.
class Evictor {
 public:
  /// Both must outlive it, but the client must not turn after it has gone. `changed` is called when
  /// an eviction is over.
  Evictor(Outlet& outlet, Tracker& tracker, std::function<void()> changed)
      : outlet_(outlet), tracker_(tracker), changed_(std::move(changed)) {}

  void begin(Eviction eviction);
  /// Sends nothing more of those that it has begun.
  void abandon();
  bool is_idle() const { return drives_.empty(); }

 private:
  struct Drive {
    /// Its pods are those that are left.
    Eviction eviction{};
    std::optional<Rounds> rounds{};
    bool has_evicted = false;
    bool is_abandoned = false;
  };
  using Handle = std::list<Drive>::iterator;

  void send_round(Drive& drive, Rounds& rounds);
  void take_answer(Drive& drive, const Meta& pod, const Reply& reply);
  void judge_round(Handle drive, Rounds& rounds);

  Outlet& outlet_;
  Tracker& tracker_;
  std::function<void()> changed_;
  std::list<Drive> drives_;
};

}  // namespace berth::kube
