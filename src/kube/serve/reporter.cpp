#include "berth/kube/serve/reporter.hpp"

#include <algorithm>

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
constexpr Time kPauseAfterFailure = 2s;

}  // namespace

void Reporter::on_news() { look_again_by(wall_time() + kSettlingTime); }

void Reporter::look_again_by(Time time) { wanted_ = std::min(wanted_.value_or(time), time); }

std::optional<Time> Reporter::alarm() const {
  if (!left_.empty()) return resumes_;
  if (!wanted_ || tracker_.waiting().empty()) return std::nullopt;
  return std::max({*wanted_, rounds_.due(), resumes_});
}

void Reporter::advance(Engine& engine, bool yields) {
  if (tracker_.waiting().empty() && left_.empty()) wanted_.reset();
  const Time now = wall_time();
  if (alarm().value_or(Time::max()) > now) return;
  resumes_ = now + kPauseBetweenSlices;
  if (left_.empty()) {
    if (yields && now < wanted_.value_or(now) + kLongestYield) return;
    left_.assign(tracker_.waiting().rbegin(), tracker_.waiting().rend());
    wanted_.reset();
    spent_ = {};
  }
  const Clock::Duration began = cpu_time();
  const Clock::Time deadline = Clock::now() + kSliceOfWork;
  while (!left_.empty() && Clock::now() < deadline &&
         outlet_.client().unanswered(Lane::kStatus) < kMostStatusesUnderWay) {
    if (const Unit* unit = tracker_.find(left_.back())) {
      for (const Standing& standing : engine.standings(*unit)) report(standing);
    }
    left_.pop_back();
  }
  spent_ += cpu_time() - began;
  if (left_.empty()) rounds_.worked(spent_);
}

void Reporter::report(const Standing& standing) {
  Tracked& tracked = *standing.tracked;
  const Pod& pod = tracked.pod;
  const Verdict& verdict = standing.verdict;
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
    look_again_by(wall_time() + (is_overtaken(reply) ? kSettlingTime : kPauseAfterFailure));
    changed_();
  };
  outlet_.client().send(verdict_request(pod, verdict, tracked.nominee), answered);
}

}  // namespace berth::kube
