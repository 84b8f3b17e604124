#include "berth/kube/serve/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "berth/kube/serve/engine.hpp"
#include "berth/live/log.hpp"
#include "berth/queueing/pacing.hpp"

namespace berth::kube {
namespace {

/// While nothing waits, a stale engine is replaced so many times more slowly.
constexpr int kIdleSlowdown = 25;

}  // namespace

Dispatcher::Dispatcher(Outlet& outlet, Mirror& mirror, Tracker& tracker, const Settings& settings,
                       const Binder::Callbacks& callbacks)
    : outlet_(outlet),
      mirror_(mirror),
      tracker_(tracker),
      settings_(settings),
      binder_(outlet, mirror, tracker, settings, callbacks),
      evictor_(outlet, tracker, callbacks.changed),
      reporter_(outlet, tracker, callbacks.changed),
      phases_(outlet, mirror, tracker, settings, callbacks.changed) {
  if (settings.dry_run) shadow_.emplace(mirror, tracker, settings);
}

Dispatcher::~Dispatcher() = default;

std::optional<Lessons> Dispatcher::lessons() const { return engine_ ? engine_->save() : lessons_; }

void Dispatcher::teach(Lessons lessons) {
  lessons_ = std::move(lessons);
  engine_.reset();
}

void Dispatcher::step_down() {
  binder_.abandon();
  evictor_.abandon();
  lessons_ = lessons();
  engine_.reset();
}

bool Dispatcher::pass() {
  bool is_updated = true;
  if (!engine_ || (engine_->is_stale() && wall_time() >= rebuild_time())) {
    rebuilds_.work([&] { rebuild(); });
  } else if (has_side_news() && spreads_.is_due()) {
    spreads_.work([&] {
      spread_side_news();
      update();
    });
  } else if (update_time().value_or(Time::max()) <= wall_time()) {
    updates_.work([&] { update(); });
  } else {
    is_updated = false;
  }
  if (settings_.dry_run) return is_updated;
  if (!engine_->is_stale() && (is_updated || !tracker_.has_changes())) {
    phases_.advance(*engine_);
    reporter_.advance(*engine_, binder_.has_backlog());
  }
  binder_.advance();
  return is_updated;
}

std::optional<Time> Dispatcher::update_time() const {
  const auto wanted =
      sooner(tracker_.alarm(), engine_->is_stale() ? std::nullopt : engine_->alarm());
  return wanted ? std::optional(std::max(*wanted, updates_.due())) : std::nullopt;
}

Time Dispatcher::rebuild_time() const {
  return rebuilds_.due(tracker_.waiting().empty() && !phases_.has_waiting() ? kIdleSlowdown : 1);
}

void Dispatcher::rebuild() {
  // One at a time, as an engine may be a good part of all the memory.
  std::optional<Lessons> lessons = this->lessons();
  engine_.reset();
  engine_ = std::make_unique<Engine>(mirror_, tracker_, settings_, std::move(lessons));
  spread_ = mirror_.revisions;
  tracker_.touch_all();
  update();
  outlet_.vitals().count(live::Vitals::Count::kRebuilds);

  const std::vector<std::string>& notes = engine_->terrain().notes();
  if (std::exchange(logged_notes_, notes) == notes) return;
  for (const std::string& note : notes) {
    live::log(live::Level::kWarning, "the hardware is not as stated", {{"problem", note}});
  }
}

bool Dispatcher::has_side_news() const {
  const Mirror::Revisions& now = mirror_.revisions;
  return now.storage != spread_.storage || now.priorities != spread_.priorities ||
         now.budgets != spread_.budgets;
}

void Dispatcher::spread_side_news() {
  const Mirror::Revisions& now = mirror_.revisions;
  const Mirror::Revisions before = std::exchange(spread_, now);
  tracker_.touch_if([&](const Tracked& tracked) {
    return (now.storage != before.storage && !tracked.pod.claims.empty()) ||
           (now.priorities != before.priorities && tracked.unit->group && tracked.wants_node()) ||
           (now.budgets != before.budgets && tracked.is_ours && tracked.takes_room());
  });
}

void Dispatcher::update() {
  std::vector<Unit*> units = tracker_.take_changed();
  if (shadow_) {
    shadow_->screen(units);
    for (const Unit* unit : units) tracker_.touch(*unit);
    units = tracker_.take_changed();
  }
  const std::vector<std::string> claims = tracker_.claims().take_changed();
  Orders orders = engine_->update(units, claims);
  if (shadow_) {
    shadow_->retire(units);
  } else {
    for (Start& start : orders.starts) binder_.begin(std::move(start));
    binder_.mind_claims(claims);
    for (Eviction& eviction : orders.evictions) evictor_.begin(std::move(eviction));
    for (const StartNotice& notice : orders.notices) reporter_.post(notice);
    phases_.on_news(units);
    reporter_.on_news();
  }
  tracker_.sweep(units);
}

std::optional<Time> Dispatcher::alarm() const {
  if (!engine_) return Time{};
  std::optional<Time> alarm = sooner(update_time(), binder_.alarm());
  if (has_side_news()) alarm = sooner(alarm, spreads_.due());
  if (engine_->is_stale()) return sooner(alarm, rebuild_time());
  if (tracker_.has_changes()) return alarm;
  return sooner(alarm, sooner(reporter_.alarm(), phases_.alarm()));
}

}  // namespace berth::kube
