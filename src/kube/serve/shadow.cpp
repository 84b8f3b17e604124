#include "berth/kube/serve/shadow.hpp"

#include <algorithm>
#include <cmath>

#include "berth/kube/serve/devices/last_look.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {

void Shadow::Account::add(const Tracked& tracked, std::optional<Time> placed, bool has_node,
                          Time now) {
  const Time until = placed.value_or(tracked.stopped_at.value_or(now));
  const Time wait = until - std::min(tracked.seen_at, until);
  waited += wait;
  side.longest_wait = std::max(side.longest_wait, wait);
  if (has_node) {
    ++side.placed;
  } else if (tracked.is_live() && !tracked.is_leaving()) {
    ++side.waiting;
  }
}

void Shadow::Accounts::add(const Tracked& tracked, Time now) {
  if (!tracked.is_followed) return;
  ++pods;
  actual.add(tracked, tracked.bound_at, !tracked.pod.node.empty(), now);
  berth.add(tracked, tracked.assumed_at, !tracked.assumed.empty(), now);
}

void Shadow::screen(std::span<Unit* const> units) {
  std::set<std::string> nodes;
  for (const Unit* unit : units) {
    for (Tracked* tracked : unit->pods) {
      const Node* const real = mirror_.node(tracked->pod.node);
      if (tracked->is_followed && real != nullptr &&
          (tracked->pod.hold() || !settings_.pool.matches(real->labels))) {
        tracked->is_followed = false;
        tracker_.assume(*tracked, "");
      }
      if (tracked->takes_room()) nodes.insert(tracked->node());
    }
  }
  for (const std::string& node : nodes) make_way_on(node);
}

void Shadow::make_way_on(const std::string& name) {
  const Node* const node = mirror_.node(name);
  const std::span<Tracked* const> there = tracker_.on_node(name);
  for (Tracked* tracked : std::vector(there.rbegin(), there.rend())) {
    if (!tracked->is_followed || tracked->is_leaving()) continue;
    if (node == nullptr || tracker_.lack_of(*tracked, *node) ||
        device_obstacle(*tracked, *node, mirror_, tracker_))
      tracker_.assume(*tracked, "");
  }
}

void Shadow::retire(std::span<Unit* const> units) {
  for (const Unit* unit : units) {
    for (const Tracked* tracked : unit->pods) {
      if (tracked->is_gone) retired_.add(*tracked, wall_time());
    }
  }
}

live::Trial Shadow::sample() {
  const Time now = wall_time();
  Accounts accounts = retired_;
  for (const auto& [serial, unit] : tracker_.units()) {
    for (const Tracked* tracked : unit.pods) accounts.add(*tracked, now);
  }
  const Time passed = now - sampled_.value_or(now);
  const Time duration = last_.duration + passed;
  const auto side_of = [&](const Account& account, const live::Trial::Side& last, Seen seen) {
    live::Trial::Side side = account.side;
    side.mean_wait = account.waited / std::max<std::int64_t>(accounts.pods, 1);
    side.free_nodes = take_census(mirror_, tracker_, settings_, seen).free_nodes;
    side.mean_free_nodes =
        duration == Time{} ? static_cast<double>(side.free_nodes)
                           : std::lerp(last.mean_free_nodes, static_cast<double>(last.free_nodes),
                                       in_seconds(passed) / in_seconds(duration));
    return side;
  };
  sampled_ = now;
  return last_ = {duration, accounts.pods, side_of(accounts.actual, last_.actual, Seen::kAsBound),
                  side_of(accounts.berth, last_.berth, Seen::kAsPlaced)};
}

}  // namespace berth::kube
