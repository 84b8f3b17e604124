#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/outlet.hpp"
#include "berth/kube/serve/pace.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

class Engine;

/// Admits the Volcano PodGroups that berth owns, and writes their phases. Volcano's job controller
/// makes no pod until its group is `Inqueue`.
class Phases {
 public:
  /// All four must outlive it, but the client must not turn after it has gone. `changed` is called
  /// when `alarm` may have changed.
  Phases(Outlet& outlet, const Mirror& mirror, Tracker& tracker, const Settings& settings,
         std::function<void()> changed)
      : outlet_(outlet),
        mirror_(mirror),
        tracker_(tracker),
        settings_(settings),
        changed_(std::move(changed)) {}

  /// These have changed, which may also let others in.
  void on_news(std::span<Unit* const> units);
  /// `engine` is up to date.
  void advance(Engine& engine);
  std::optional<Time> alarm() const;
  /// Whether some group has yet to be looked at, or let in.
  bool has_waiting() const { return !unsettled_.empty(); }

 private:
  std::vector<Unit*> take_unsettled();
  void review(Engine& engine);
  void write(Unit& unit, const PodGroup::Status& status, const std::string& why_not);

  Outlet& outlet_;
  const Mirror& mirror_;
  Tracker& tracker_;
  const Settings& settings_;
  std::function<void()> changed_;
  Pace reviews_{std::chrono::milliseconds(100), 20};
  /// By serial: those that have changed, and those that are not admitted.
  std::set<std::uint64_t> unsettled_;
  bool has_news_ = false;
};

}  // namespace berth::kube
