#include "berth/kube/serve/shadow.hpp"

#include <algorithm>
#include <cmath>

#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {

void Shadow::Account::add(const Tracked& tracked, std::optional<Time> placed, Time now) {
  const Time until = placed.value_or(tracked.stopped_at.value_or(now));
  const Time wait = until - std::min(tracked.seen_at, until);
  waited += wait;
  side.longest_wait = std::max(side.longest_wait, wait);
  if (placed) {
    ++side.placed;
  } else if (tracked.is_live() && !tracked.is_leaving()) {
    ++side.waiting;
  }
}

void Shadow::Accounts::add(const Tracked& tracked, Time now) {
  if (!tracked.is_followed) return;
  ++pods;
  actual.add(tracked, tracked.bound_at, now);
  berth.add(tracked, tracked.assumed_at, now);
}

void Shadow::screen(std::span<Unit* const> units) {
  for (const Unit* unit : units) {
    for (Tracked* tracked : unit->pods) {
      if (!tracked->is_followed || tracked->pod.node.empty()) continue;
      const Node* const node = mirror_.node(tracked->pod.node);
      if (!tracked->pod.hold() && (!node || settings_.pool.matches(node->labels))) continue;
      tracked->is_followed = false;
      tracker_.assume(*tracked, "");
    }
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
