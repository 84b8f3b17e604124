#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "berth/kube/serve/binder.hpp"
#include "berth/kube/serve/evictor.hpp"
#include "berth/kube/serve/lessons.hpp"
#include "berth/kube/serve/phases.hpp"
#include "berth/kube/serve/reporter.hpp"
#include "berth/kube/serve/shadow.hpp"

namespace berth::kube {

class Engine;

/// A leader's work: it has the engine decide on what has changed, and sees that done.
class Dispatcher {
 public:
  /// All that it is given must outlive it, but the client must not turn after it has gone.
  Dispatcher(Outlet& outlet, Mirror& mirror, Tracker& tracker, const Settings& settings,
             const Binder::Callbacks& callbacks);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  /// For a leader whose mirror is current. It says whether the engine was updated.
  bool pass();
  /// When to call that even if nothing has happened.
  std::optional<Time> alarm() const;

  /// In place of what it has learnt.
  void teach(Lessons lessons);
  std::optional<Lessons> lessons() const;

  /// Goes on only with the starts of which some pod has been sent. No pass may follow.
  void wind_down() { binder_.drop_unsent(); }
  /// For one that has stopped leading. The next pass begins afresh.
  void step_down();
  bool is_idle() const { return binder_.is_idle() && evictor_.is_idle(); }
  bool is_binding() const { return binder_.is_binding(); }

  /// Null unless this is a dry run.
  Shadow* shadow() { return shadow_ ? &*shadow_ : nullptr; }

 private:
  Time rebuild_time() const;
  void rebuild();
  bool has_side_news() const;
  void spread_side_news();
  void update();
  std::optional<Time> update_time() const;

  Outlet& outlet_;
  Mirror& mirror_;
  Tracker& tracker_;
  const Settings& settings_;
  Binder binder_;
  Evictor evictor_;
  Reporter reporter_;
  Phases phases_;
  std::optional<Shadow> shadow_;

  std::unique_ptr<Engine> engine_;
  std::optional<Lessons> lessons_;
  std::vector<std::string> logged_notes_;
  /// Changes that come faster than this are taken in together.
  Pace updates_{std::chrono::milliseconds(5), 2};
  Pace rebuilds_{std::chrono::milliseconds(20), 4};
  /// As far as the units have been told of volumes, priorities and budgets.
  Mirror::Revisions spread_;
  Pace spreads_{std::chrono::milliseconds(50), 20};
};

}  // namespace berth::kube
