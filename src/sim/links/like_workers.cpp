#include "berth/sim/links/like_workers.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "berth/sim/group_room.hpp"

namespace berth {
namespace {

/// The best division of `k` domains between two places, for each `k` until `enough` are seated.
std::vector<std::int64_t> together(std::span<const std::int64_t> a, std::span<const std::int64_t> b,
                                   std::int64_t enough) {
  std::vector<std::int64_t> most(a.size() + b.size() - 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      most[i + j] = std::max(most[i + j], std::min(a[i] + b[j], enough));
    }
  }
  most.erase(std::ranges::max_element(most) + 1, most.end());
  return most;
}

/// Adds to the counts of workers in `sums` what `places` more can seat, each any count in `each`.
void add_places(boost::dynamic_bitset<>& sums, const boost::dynamic_bitset<>& each,
                std::int64_t places) {
  std::vector<std::size_t> counts;
  for (auto n = each.find_next(0); n < each.size(); n = each.find_next(n)) counts.push_back(n);
  if (counts.empty()) return;
  // Among any `full` places some hold a multiple of `full` between them, and could as well be full
  // or empty. So fewer than `full` need be anything else, and the rest can be added by doubling.
  const std::size_t full = counts.back();
  auto left = static_cast<std::size_t>(places);
  for (std::size_t partial = 1; partial < full && left > 0; ++partial, --left) {
    const boost::dynamic_bitset<> before = sums;
    for (const std::size_t n : counts) sums |= before << n;
    if (sums == before) return;
  }
  for (std::size_t step = 1; left > 0; left -= step, step = std::min(2 * step, left)) {
    sums |= sums << (step * full);
  }
}

}  // namespace

std::optional<int> LikeWorkers::fewest(int workers, int widest, int level) {
  Most& most = most_[{widest, level}];
  if (most.empty()) {
    for (const auto [scope, count] : alike_.within(network_.root(), widest)) {
      const Most its = most_in(scope, level);
      if (most.size() < its.size()) most.resize(its.size(), most.empty() ? 0 : most.back());
      for (std::size_t k = 0; k < most.size(); ++k) {
        most[k] = std::max(most[k], its[std::min(k, its.size() - 1)]);
      }
    }
  }
  const auto enough = std::ranges::lower_bound(most, workers);
  if (enough == most.end()) return std::nullopt;
  return static_cast<int>(enough - most.begin());
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
LikeWorkers::Most LikeWorkers::most_in(DomainId domain, int level) {
  Most most{0};
  // The roomiest are the best, unless what they take depends on which others share their groups.
  const int group_level = crew_.groups.closeness.require.value_or(0);
  if (level < group_level && group_level < network_.level(domain)) {
    for (const auto [part, count] : alike_.within(domain, group_level)) {
      const Most its_most = most_in(part, level);
      for (std::int64_t i = 0; i < count; ++i) {
        const Most before = std::exchange(most, together(most, its_most, crew_.workers));
        if (most == before) break;
      }
    }
    return most;
  }
  std::vector<std::pair<std::int64_t, std::int64_t>> rooms;
  for (const auto [part, count] : alike_.within(domain, level)) {
    rooms.emplace_back(room_in(empty_, network_, part, crew_), count);
  }
  std::ranges::sort(rooms, std::greater());
  for (const auto& [room, count] : rooms) {
    for (std::int64_t i = 0; i < count && room > 0 && most.back() < crew_.workers; ++i) {
      most.push_back(std::min<std::int64_t>(most.back() + room, crew_.workers));
    }
  }
  for (std::int64_t& workers : most) workers = in_whole_groups(network_, domain, crew_, workers);
  return most;
}

Speed LikeWorkers::best_speed(int workers, int widest) {
  Speed best{0, false};
  for (int level = 0; level <= widest; ++level) {
    best.on_fabric = best.on_fabric || reaches(workers, level, {0, true});

    // A ring is as fast as its slowest node allows, so the best is one of the nodes' own speeds.
    const auto [allowed, is_new] = bandwidths_allowed_.try_emplace(level);
    if (is_new) {
      for (const auto [node, count] : alike_.within(network_.root(), 0)) {
        for (const Speed speed : speeds_on(node, level)) allowed->second.insert(speed.bandwidth);
      }
    }
    for (const double least : allowed->second) {
      if (least <= best.bandwidth) break;
      if (reaches(workers, level, {least, false})) best.bandwidth = least;
    }
  }
  return best;
}

std::vector<Speed> LikeWorkers::speeds_on(DomainId node, int level) {
  std::vector<Speed> speeds(room_in(empty_, network_, node, crew_));
  int gpus = 0;
  for (Speed& speed : speeds) {
    gpus += crew_.ask->gpus();
    speed = bandwidths_.at_best(network_.nodes(node).front(), gpus, level);
  }
  return speeds;
}

bool LikeWorkers::reaches(int workers, int level, Speed least) {
  const auto [entry, is_new] =
      possible_.try_emplace({level, least.bandwidth, least.on_fabric}, crew_.workers + 1);
  if (is_new) {
    for (const auto [scope, count] : alike_.within(network_.root(), level)) {
      entry->second |= possible_in(scope, level, least);
      if (entry->second.all()) break;
    }
  }
  return entry->second[workers];
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
LikeWorkers::Counts LikeWorkers::possible_in(DomainId domain, int level, Speed least) {
  Counts counts(crew_.workers + 1, 1);
  if (network_.level(domain) == 0) {
    std::size_t workers = 0;
    for (const Speed speed : speeds_on(domain, level)) counts[++workers] = speed.is_at_least(least);
  } else {
    const int group_level = crew_.groups.closeness.require.value_or(0);
    const int below = group_level < network_.level(domain) ? group_level : 0;
    for (const auto [part, count] : alike_.within(domain, below)) {
      add_places(counts, possible_in(part, level, least), count);
      if (counts.all()) break;
    }
  }
  for (auto n = counts.find_next(0); n < counts.size(); n = counts.find_next(n)) {
    counts[n] =
        std::cmp_equal(in_whole_groups(network_, domain, crew_, static_cast<std::int64_t>(n)), n);
  }
  return counts;
}

}  // namespace berth
