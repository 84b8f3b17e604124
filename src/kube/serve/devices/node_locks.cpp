#include "berth/kube/serve/devices/node_locks.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/client/url.hpp"
#include "berth/kube/serve/wall_clock.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

/// HAMi's.
constexpr Time kLockLife = std::chrono::minutes(5);
constexpr Time kLockPoll = std::chrono::milliseconds(10);
/// Then a waiter is told to ask again, so that it can see to the rest of its gang.
constexpr Time kLongestLockWait = std::chrono::seconds(1);
constexpr Time kPatienceForUnlocking = std::chrono::seconds(5);
constexpr Time kPauseBetweenInquiries = std::chrono::seconds(1);
constexpr Time kPauseAfterLockFailure = std::chrono::milliseconds(200);

std::string holder_of(const HamiLock& lock) { return lock.ns + '/' + lock.pod; }

}  // namespace

NodeLocks::NodeLocks(Outlet& outlet, const Mirror& mirror, Tracker& tracker)
    : outlet_(outlet),
      mirror_(mirror),
      tracker_(tracker),
      timer_(outlet.client().loop(), [this] { poll(); }) {}

void NodeLocks::take(const std::string& node, const Meta& pod,
                     std::function<void(const Answer&)> answer) {
  lines_[node].waiters.push_back({pod, std::move(answer), wall_time() + kLongestLockWait});
  timer_.set_now();
}

void NodeLocks::give_up(const std::string& node, const Meta& pod) {
  Line& line = lines_[node];
  line.quitters.insert(pod.full_name());
  line.quitters_deadline = wall_time() + kPatienceForUnlocking;
  timer_.set_now();
}

void NodeLocks::poll() {
  timer_.set_in(kLockPoll);
  // An answer may bring more waiters, which a map takes without moving any.
  for (auto& [node, line] : lines_) advance(node, line);
  std::erase_if(lines_, [](const auto& entry) {
    const Line& line = entry.second;
    return line.waiters.empty() && line.quitters.empty() && !line.is_under_way;
  });
  if (!lines_.empty()) return;
  timer_.cancel();
  std::erase_if(spent_, [&](const auto& entry) {
    const auto state = mirror_.locks.find(entry.first);
    return state == mirror_.locks.end() || state->second.version != entry.second;
  });
}

void NodeLocks::advance(const std::string& node, Line& line) {
  const Time now = wall_time();
  const auto state = mirror_.locks.find(node);
  const std::optional<HamiLock> lock =
      state == mirror_.locks.end() ? std::nullopt : state->second.lock;
  if (now >= line.quitters_deadline) line.quitters.clear();
  if (state != mirror_.locks.end() && !line.is_under_way && now >= line.rests_until &&
      spent_[node] != state->second.version) {
    const std::string holder = lock ? holder_of(*lock) : "";
    std::erase_if(line.quitters, [&](const std::string& name) { return name != holder; });
    auto next = std::ranges::find(line.waiters, holder,
                                  [](const Waiter& it) { return it.pod.full_name(); });
    if (next == line.waiters.end() && !line.waiters.empty() &&
        (!line.quitters.empty() || is_free(node, line, lock))) {
      next = line.waiters.begin();
    }
    if (next != line.waiters.end()) {
      line.quitters.clear();
      write(node, line, std::move(*next));
      line.waiters.erase(next);
    } else if (!line.quitters.empty()) {
      write(node, line, std::nullopt);
    }
  }
  while (!line.waiters.empty() && line.waiters.front().deadline <= now) {
    const Waiter waiter = std::move(line.waiters.front());
    line.waiters.pop_front();
    waiter.answer({Answer::Kind::kBusy,
                   fmt::format("the pod has the node {}, and waits for HAMi's lock on it", node)});
  }
}

bool NodeLocks::is_free(const std::string& node, Line& line, const std::optional<HamiLock>& lock) {
  if (!lock || lock == line.dead) return true;
  const std::span<Tracked* const> there = tracker_.on_node(node);
  const auto holder = std::ranges::find_if(there, [&](const Tracked* tracked) {
    return tracked->pod.meta.name == lock->pod && tracked->pod.meta.ns == lock->ns;
  });
  if (wall_time() >= lock->since + kLockLife) {
    // One that the kubelet has yet to admit would be handed the next pod's GPUs.
    return holder == there.end() || (*holder)->pod.node.empty() ||
           (*holder)->pod.phase != Pod::Phase::kPending;
  }
  if (holder == there.end() && !lock->pod.empty() && wall_time() >= line.next_inquiry) {
    inquire(node, line, *lock);
  }
  return false;
}

/// The watch may have yet to show a pod that another scheduler is binding, so the server is asked.
void NodeLocks::inquire(const std::string& node, Line& line, const HamiLock& lock) {
  line.is_under_way = true;
  line.next_inquiry = wall_time() + kPauseBetweenInquiries;
  const auto is_lost = [this, node](const Pod& pod) {
    const Tracked* const tracked = tracker_.find(pod.meta.uid);
    if (!pod.node.empty()) return pod.has_ended() || pod.node != node;
    return pod.has_ended() || (tracked != nullptr && tracked->is_ours && tracked->node() != node);
  };
  const auto answered = [this, &line, lock, is_lost](const Reply& reply) {
    line.is_under_way = false;
    try {
      if (reply.status == http::kNotFound ||
          (reply.is_done() && is_lost(reader_.read<Pod>(reply.body)))) {
        line.dead = lock;
      }
    } catch (const InputError& error) {
      outlet_.troubled({.problem = error.what()});
    }
  };
  outlet_.client().send(read_request({.ns = url_escaped(lock.ns), .name = url_escaped(lock.pod)}),
                        answered);
}

/// Without a waiter it takes the lock off.
void NodeLocks::write(const std::string& node, Line& line, std::optional<Waiter> waiter) {
  line.is_under_way = true;
  const auto& [seen_version, seen_lock] = mirror_.locks.at(node);
  const std::string version = seen_version;
  const std::string value =
      waiter ? describe(HamiLock{wall_time(), waiter->pod.ns, waiter->pod.name}) : "";
  // A write that changes nothing makes no new version.
  const bool is_news = !seen_lock || describe(*seen_lock) != value;
  const auto answered = [this, node, &line, version, is_news, waiter](const Reply& reply) {
    line.is_under_way = false;
    line.dead.reset();
    if (reply.is_done() || is_overtaken(reply)) {
      if (is_news || !reply.is_done()) spent_[node] = version;
    } else {
      outlet_.troubled(reply);
      line.rests_until = wall_time() + kPauseAfterLockFailure;
    }
    if (!waiter) return;
    if (reply.is_done()) {
      waiter->answer({Answer::Kind::kTaken});
    } else if (reply.outcome == Outcome::kRefused && reply.status != http::kConflict) {
      waiter->answer({Answer::Kind::kFailed, "its node could not be locked: " + reply.problem});
    } else {
      line.waiters.push_front(*waiter);
    }
  };
  outlet_.client().send(lock_request(node, version, value), answered);
}

}  // namespace berth::kube
