#include "berth/kube/serve/reporter.hpp"

#include <algorithm>
#include <utility>

#include "berth/kube/serve/engine.hpp"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

/// Time for the rest of a gang's pods to be made, before each is told that they are missing.
constexpr Time kSettlingTime = 200ms;
constexpr Time kLongestYield = 5s;
constexpr auto kSliceOfWork = 5ms;
constexpr Time kPauseBetweenSlices = 20ms;
constexpr std::size_t kMostStatusesUnderWay = 64;
/// The figures in a message change with every start. Under one reason it is rewritten after so
/// long, doubling five times.
constexpr Time kFirstRewrite = 10s;
constexpr int kMostRewriteDoublings = 5;
/// `kubectl describe` shows the event, which the server keeps for an hour.
constexpr Time kEventRenewal = 30min;

}  // namespace

void Reporter::on_news() { look_again_by(wall_time() + kSettlingTime); }

void Reporter::look_again_by(Time time) { wanted_ = std::min(wanted_.value_or(time), time); }

std::optional<Time> Reporter::alarm() const {
  if (is_in_round()) return resumes_;
  if (!wanted_ || tracker_.waiting().empty()) return std::nullopt;
  return std::max({*wanted_, rounds_.due(), resumes_});
}

void Reporter::advance(Engine& engine, bool yields) {
  if (tracker_.waiting().empty() && !is_in_round()) wanted_.reset();
  const Time now = wall_time();
  if (alarm().value_or(Time::max()) > now) return;
  resumes_ = now + kPauseBetweenSlices;
  if (!is_in_round()) {
    if (yields && now < wanted_.value_or(now) + kLongestYield) return;
    left_.assign(tracker_.waiting().rbegin(), tracker_.waiting().rend());
    wanted_.reset();
    spent_ = {};
  }
  const Clock::Duration began = cpu_time();
  const Clock::Time deadline = Clock::now() + kSliceOfWork;
  while (is_in_round() && Clock::now() < deadline &&
         outlet_.client().unanswered(Lane::kStatus) < kMostStatusesUnderWay) {
    if (verdicts_.empty()) {
      take_next_unit(engine);
      continue;
    }
    const auto& [uid, verdict] = verdicts_.back();
    Tracked* const tracked = tracker_.find(uid);
    if (tracked && (tracked->waits() || tracked->is_delayed())) report(*tracked, verdict);
    verdicts_.pop_back();
  }
  spent_ += cpu_time() - began;
  if (!is_in_round()) rounds_.worked(spent_);
}

void Reporter::take_next_unit(Engine& engine) {
  if (const Unit* unit = tracker_.find(left_.back())) {
    for (auto& [tracked, verdict] : engine.standings(*unit)) {
      verdicts_.emplace_back(tracked->pod.meta.uid, std::move(verdict));
    }
  }
  left_.pop_back();
}

void Reporter::post(const StartNotice& notice) {
  Tracked& tracked = *tracker_.find(notice.pod);
  const Meta& pod = tracked.pod.meta;
  if (std::exchange(tracked.told.version, pod.version) == pod.version) return;
  const auto answered = [this, uid = pod.uid](const Reply& reply) {
    Tracked* const again = tracker_.find(uid);
    if (reply.is_done() || !again) return;
    if (!is_overtaken(reply)) outlet_.troubled(reply);
    again->told = {};
    tracker_.touch_at(*again->unit, wall_time() + pause_after(reply));
    changed_();
  };
  outlet_.client().send(gang_started_request(pod, notice.is_whole), answered);
}

void Reporter::report(Tracked& tracked, const Verdict& verdict) {
  const Pod& pod = tracked.pod;
  if (!pod.node.empty()) return;
  Tracked::Told& told = tracked.told;
  const Time now = wall_time();
  if (told.version == pod.meta.version) {
    // The last write has yet to be seen.
    look_again_by(now + kSettlingTime);
    return;
  }
  if (verdict.reason != pod.verdict->reason || tracked.nominee != pod.nominated_node) {
    told.rewrites = 0;
  } else if (verdict.message == pod.verdict->message) {
    if (told.at != Time{} && now >= told.at + kEventRenewal) {
      outlet_.tell(pod.meta, kFailedScheduling, verdict.message);
      told.at = now;
    }
    if (told.at == Time{}) told.at = now;
    look_again_by(told.at + kEventRenewal);
    return;
  } else if (const Time due = told.at + kFirstRewrite * (1 << told.rewrites); now < due) {
    look_again_by(due);
    return;
  } else {
    told.rewrites = std::min(told.rewrites + 1, kMostRewriteDoublings);
  }

  told.version = pod.meta.version;
  told.at = now;
  look_again_by(now + kEventRenewal);
  const auto answered = [this, pod = pod.meta, message = verdict.message](const Reply& reply) {
    if (reply.is_done()) {
      outlet_.tell(pod, kFailedScheduling, message);
      return;
    }
    if (Tracked* const again = tracker_.find(pod.uid)) again->told = {};
    if (!is_overtaken(reply)) outlet_.troubled(reply);
    look_again_by(wall_time() + pause_after(reply));
    changed_();
  };
  outlet_.client().send(verdict_request(pod, verdict, tracked.nominee), answered);
}

}  // namespace berth::kube
