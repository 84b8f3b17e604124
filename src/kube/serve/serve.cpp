// The life of the process: its watches, its lease, its pulse and its end.

#include "berth/kube/serve/serve.hpp"

#include <cstdint>
#include <utility>

#include "berth/kube/client/election.hpp"
#include "berth/kube/serve/archive.hpp"
#include "berth/kube/serve/dispatcher.hpp"
#include "berth/kube/serve/feeds.hpp"
#include "berth/kube/survey/survey.hpp"
#include "berth/live/log.hpp"
#include "berth/queueing/pacing.hpp"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

/// Lists that begin once the lease is held need not be made again, so it gets a moment's start.
constexpr Time kHeadStartOfLease = 500ms;
/// A watch does not say when it has recovered.
constexpr Time kLagPoll = 100ms;
constexpr Time kSavePeriod = 1min;
/// With the time to resign, these are within a pod's usual 30 seconds of grace.
constexpr Time kPatienceForBinds = 10s;
constexpr Time kPatienceForEvents = 3s;
constexpr Time kStopPoll = 20ms;

class Server {
 public:
  Server(const Config& config, const Settings& settings, live::Vitals& vitals, live::Window& window,
         int stop)
      : settings_(settings),
        vitals_(vitals),
        client_(loop_, config),
        outlet_(client_, vitals, settings),
        tracker_(settings),
        archive_(outlet_, settings),
        dispatcher_(outlet_, mirror_, tracker_, settings,
                    {[this] { return lag().empty(); }, [this] { return time_in_office(); },
                     [this] { timer_.set_now(); }}),
        timer_(loop_, [this] { step(); }),
        first_lists_(loop_, [this] { list(); }),
        page_wanted_(loop_, window.wanted().descriptor(), {.read = true}, [this, &window](auto) {
          window.show([this] { return survey(mirror_, tracker_, settings_); });
        }) {
    stop_signal_.emplace(loop_, stop, Listener::Ready{.read = true}, [this](Listener::Ready) {
      live::log(live::Level::kInfo, "stopping");
      stopping_since_ = wall_time();
      dispatcher_.wind_down();
      timer_.set_now();
      stop_signal_.reset();
    });
    timer_.set_now();
    if (settings.dry_run) client_.fence([] { return std::uint64_t{0}; });
    if (settings.dry_run || !settings.leader_elect) {
      set_leading(true);
      return;
    }
    // In the proportions of kube-scheduler's 15, 10 and 2 seconds.
    const Time lease = settings.lease_duration;
    election_.emplace(client_,
                      LeaseSettings{settings.space, settings.name, settings.identity,
                                    settings.lease_duration, lease * 2 / 3, lease * 2 / 15},
                      Election::Callbacks{[this](bool leads) { set_leading(leads); },
                                          [this](const Reply& reply) { outlet_.troubled(reply); }});
    first_lists_.set_in(kHeadStartOfLease);
  }

  std::optional<live::Trial> run() {
    while (stage_ != Stage::kStopped) loop_.turn();
    live::log(live::Level::kInfo, "stopped");
    if (!dispatcher_.shadow()) return std::nullopt;
    return dispatcher_.shadow()->sample();
  }

 private:
  enum class Stage : std::uint8_t {
    kStandingBy,
    /// It has the lease, and is reading the lessons and the lists.
    kPreparing,
    kLeading,
    kSaving,
    kResigning,
    kStopped,
  };

  std::string lag() const { return feeds_ ? feeds_->lag() : "starting"; }

  Time time_in_office() const {
    return election_ ? std::chrono::floor<Time>(election_->lease_left()) : Time::max();
  }

  void list() {
    first_lists_.cancel();
    if (feeds_) {
      feeds_->relist();
      return;
    }
    feeds_.emplace(client_, settings_, mirror_, tracker_,
                   Feeds::Callbacks{[this] { timer_.set_now(); },
                                    [this](const Reply& reply) { outlet_.troubled(reply); }});
  }

  void set_leading(bool leads) {
    timer_.set_now();
    if (!leads) {
      dispatcher_.step_down();
      vitals_.set_leading(false);
      if (stage_ > Stage::kLeading) return;
      stage_ = Stage::kStandingBy;
      live::log(live::Level::kWarning, "standing by", {{"why", "the lease could not be renewed"}});
      return;
    }
    if (stopping_since_) return;
    stage_ = Stage::kPreparing;
    list();
    has_tried_archive_ = settings_.dry_run;
    if (settings_.dry_run) return;
    archive_.load([this](std::optional<Lessons> lessons) {
      has_tried_archive_ = true;
      if (lessons) dispatcher_.teach(*std::move(lessons));
      timer_.set_now();
    });
  }

  void step() {
    std::optional<Time> alarm = stopping_since_ ? go_on_stopping(*stopping_since_) : work();
    if (wall_time() >= next_pulse_) pulse();
    alarm = sooner(alarm, next_pulse_);
    timer_.set_in(std::max(alarm.value_or(Time{}) - wall_time(), Time{}));
  }

  std::optional<Time> work() {
    const std::string behind = lag();
    if (std::exchange(unready_, behind) != behind) vitals_.set_unready(behind);
    if (!behind.empty()) return wall_time() + kLagPoll;
    if (!std::exchange(has_been_ready_, true)) {
      live::log(live::Level::kInfo, "ready", {{"nodes", std::ssize(mirror_.nodes)}});
      if (stage_ == Stage::kStandingBy) live::log(live::Level::kInfo, "standing by");
      next_pulse_ = {};
    }
    if (stage_ == Stage::kStandingBy) {
      const std::vector<Unit*> units = tracker_.take_changed();
      has_news_ |= !tracker_.claims().take_changed().empty() || !units.empty();
      tracker_.sweep(units);
      return std::nullopt;
    }
    if (stage_ == Stage::kPreparing && !has_tried_archive_) return std::nullopt;
    // The election is about to say so.
    if (election_ && !election_->leads()) return wall_time() + kLagPoll;

    if (stage_ == Stage::kPreparing) tracker_.begin_term();
    const Clock::Time began = Clock::now();
    if (dispatcher_.pass()) {
      vitals_.passed(Clock::now() - began);
      has_news_ = true;
      if (!next_save_ && !settings_.dry_run) next_save_ = wall_time() + kSavePeriod;
    }
    if (std::exchange(stage_, Stage::kLeading) == Stage::kPreparing) {
      vitals_.set_leading(true);
      live::log(live::Level::kInfo, "leading", {{"identity", settings_.identity}});
    }
    // A leader that crashed would otherwise give back what it had spent of the budget for moves.
    if (next_save_ && !tracker_.moves().empty())
      next_save_ = std::min(*next_save_, wall_time() + 1s);
    if (next_save_.value_or(Time::max()) <= wall_time()) save();
    return sooner(sooner(dispatcher_.alarm(), next_save_), sample_trial());
  }

  void save() {
    const std::optional<Lessons> lessons = dispatcher_.lessons();
    if (std::exchange(next_save_, {}) && lessons) archive_.save(*lessons);
  }

  /// Says when to next.
  std::optional<Time> sample_trial() {
    if (!dispatcher_.shadow() || !has_news_) return std::nullopt;
    if (!samples_.is_due()) return samples_.due();
    samples_.work([&] { count(); });
    return std::nullopt;
  }

  void count() {
    has_news_ = false;
    counted_terrain_ = mirror_.revisions.terrain;
    vitals_.set_census(take_census(mirror_, tracker_, settings_, Seen::kAsPlaced));
    if (Shadow* shadow = dispatcher_.shadow()) vitals_.set_trial(shadow->sample());
  }

  void pulse() {
    vitals_.beat();
    next_pulse_ = wall_time() + live::Vitals::kPulse;
    // Verdicts change without any unit's changing.
    const bool may_differ =
        has_news_ || !tracker_.waiting().empty() || counted_terrain_ != mirror_.revisions.terrain;
    if (has_been_ready_ && may_differ) count();
  }

  /// Binds first, then the lessons and the events, and last the lease.
  Time go_on_stopping(Time since) {
    const Time now = wall_time();
    if (stage_ <= Stage::kLeading && (dispatcher_.is_idle() || now >= since + kPatienceForBinds)) {
      if (stage_ == Stage::kLeading) save();
      stage_ = Stage::kSaving;
    }
    const bool has_told_all = client_.unanswered(Lane::kEvent) == 0;
    if (stage_ == Stage::kSaving && !archive_.is_busy() &&
        (has_told_all || now >= since + kPatienceForEvents)) {
      // A bind that is still in doubt must have the whole lease to land in.
      if (dispatcher_.is_binding()) election_.reset();
      if (election_) election_->resign();
      stage_ = Stage::kResigning;
    }
    if (stage_ == Stage::kResigning && (!election_ || election_->has_resigned())) {
      stage_ = Stage::kStopped;
    }
    return now + kStopPoll;
  }

  const Settings& settings_;
  live::Vitals& vitals_;
  EventLoop loop_;
  Client client_;
  Outlet outlet_;
  Mirror mirror_;
  Tracker tracker_;
  Archive archive_;
  Dispatcher dispatcher_;
  std::optional<Feeds> feeds_;
  std::optional<Election> election_;
  std::optional<Listener> stop_signal_;
  Timer timer_;
  Timer first_lists_;
  Listener page_wanted_;

  Stage stage_ = Stage::kStandingBy;
  std::optional<Time> stopping_since_;
  std::string unready_ = "starting";
  bool has_been_ready_ = false;
  bool has_tried_archive_ = false;
  /// Since the last census.
  bool has_news_ = true;
  std::uint64_t counted_terrain_ = 0;
  Pace samples_{100ms, 50};
  Time next_pulse_{};
  /// Nothing while there is nothing new to save.
  std::optional<Time> next_save_;
};

}  // namespace

std::optional<live::Trial> serve(const Config& config, const Settings& settings,
                                 live::Vitals& vitals, live::Window& window, int stop) {
  return Server(config, settings, vitals, window, stop).run();
}

}  // namespace berth::kube
