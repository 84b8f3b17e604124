#include "berth/kube/record/record.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/record/chronicle.hpp"
#include "berth/kube/serve/feeds.hpp"
#include "berth/kube/serve/pace.hpp"
#include "berth/live/log.hpp"
#include "berth/model/input_error.hpp"
#include "berth/queueing/pacing.hpp"

namespace berth::kube {
namespace {

/// A watch does not say when it has recovered.
constexpr Time kRecorderLagPoll{100};
/// Well within the whole seconds of the objects' own times.
constexpr Time kRestOfRecorder{200};
constexpr int kRecorderRestPerWork = 10;
/// A failure that lasts is logged again after so long.
constexpr Time kRecorderReminder = std::chrono::minutes(10);

std::string scope_in_words(const Settings& settings) {
  std::vector<std::string> pool;
  pool.reserve(settings.pool.requirements.size());
  for (const Requirement& one : settings.pool.requirements) pool.push_back(describe(one));
  std::ranges::sort(pool);
  return fmt::format("{}, {} and --gpu-resource {}",
                     pool.empty() ? "no --pool" : fmt::format("--pool '{}'", fmt::join(pool, ",")),
                     settings.tiers.empty()
                         ? "no --tiers"
                         : fmt::format("--tiers {}", fmt::join(settings.tiers, ",")),
                     settings.gpu_resource);
}

class Recorder {
 public:
  Recorder(const Config& config, const Settings& scope, Recording& recording, int stop)
      : server_(config.server),
        settings_(settings_for_recording(scope)),
        recording_(recording),
        client_(loop_, config),
        tracker_(settings_),
        feeds_(client_, settings_, mirror_, tracker_,
               {[this] { has_news_ = true; }, [this](const Reply& reply) { troubled(reply); }}),
        stop_signal_(loop_, stop, {.read = true}, [this](Listener::Ready) { is_stopping_ = true; }),
        timer_(loop_, [] {}) {
    client_.fence([] { return std::uint64_t{0}; });
  }

  /// Its work may throw, and so is done between the loop's turns.
  void run() {
    while (!is_stopping_) {
      if (const std::optional<Time> alarm = work()) {
        timer_.set_in(std::max(*alarm - wall_time(), Time{}));
      }
      loop_.turn();
    }
    if (chronicle_) {
      const bool sees_all = feeds_.lag().empty();
      if (sees_all) pass();
      recording_.finish(sees_all ? wall_time() : last_in_sight_);
    }
    live::log(live::Level::kInfo, "stopped");
  }

 private:
  /// Says when to next.
  std::optional<Time> work() {
    const Time now = wall_time();
    if (!feeds_.lag().empty()) {
      if (!chronicle_ && !feeds_.ban().empty()) {
        throw InputError(feeds_.ban() + "; berth record must list and watch all pods and nodes");
      }
      has_lagged_ = has_news_ = true;
      return now + kRecorderLagPoll;
    }
    if (!has_lagged_) last_in_sight_ = now;
    if (!chronicle_) {
      begin();
    } else if (has_news_ || alarm().value_or(Time::max()) <= now) {
      if (!pace_.is_due()) return pace_.due();
      pace_.work([&] { pass(); });
    }
    return alarm();
  }

  std::optional<Time> alarm() const { return sooner(chronicle_->alarm(), recording_.due()); }

  void begin() {
    // It is made with the cluster and cannot be deleted.
    const auto system = mirror_.namespaces.find("kube-system");
    const Origin origin{system == mirror_.namespaces.end() ? "" : system->second.meta.uid, server_,
                        scope_in_words(settings_)};
    const bool is_new = recording_.begin(origin, wall_time());
    chronicle_ = std::make_unique<Chronicle>(mirror_, tracker_, settings_, recording_, is_new);
    has_lagged_ = false;
    pace_.work([&] { pass(); });
    live::log(live::Level::kInfo, is_new ? "recording" : "resumed",
              {{"nodes", std::ssize(recording_.nodes().nodes)},
               {"open_jobs", std::ssize(recording_.jobs().open())}});
  }

  void pass() {
    const Time now = wall_time();
    const bool was_blind = std::exchange(has_lagged_, false);
    chronicle_->pass(now, was_blind ? std::optional(last_in_sight_) : std::nullopt);
    recording_.write(now);
    last_in_sight_ = now;
    has_news_ = false;
  }

  void troubled(const Reply& reply) {
    if (const Time now = wall_time(); now >= told_since_ + kRecorderReminder) {
      told_.clear();
      told_since_ = now;
    }
    if (!told_.insert(reply.problem).second) return;
    live::log(live::Level::kWarning,
              reply.status == http::kForbidden ? "not allowed to read" : "request failed",
              {{"problem", reply.problem}});
  }

  const std::string server_;
  const Settings settings_;
  Recording& recording_;
  EventLoop loop_;
  Client client_;
  Mirror mirror_;
  Tracker tracker_;
  Feeds feeds_;
  /// Null until all has been listed.
  std::unique_ptr<Chronicle> chronicle_;
  Listener stop_signal_;
  Timer timer_;
  Pace pace_{kRestOfRecorder, kRecorderRestPerWork};

  bool is_stopping_ = false;
  bool has_news_ = false;
  /// Since the last pass.
  bool has_lagged_ = false;
  Time last_in_sight_{};
  std::set<std::string> told_;
  Time told_since_{};
};

}  // namespace

void record(const Config& config, const Settings& scope, Recording& recording, int stop) {
  Recorder(config, scope, recording, stop).run();
}

}  // namespace berth::kube
