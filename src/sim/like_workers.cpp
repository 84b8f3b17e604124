#include "berth/sim/like_workers.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <boost/dynamic_bitset.hpp>

namespace berth {
namespace {

using Most = std::vector<std::int64_t>;

/// The best division of `k` domains between two places, for each `k` until `enough` are seated.
Most together(const Most& a, const Most& b, std::int64_t enough) {
  Most most(a.size() + b.size() - 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      most[i + j] = std::max(most[i + j], std::min(a[i] + b[j], enough));
    }
  }
  most.erase(std::ranges::max_element(most) + 1, most.end());
  return most;
}

}  // namespace

/// Bit `n` is set if just `n` workers can be seated.
struct LikeWorkers::Counts {
  boost::dynamic_bitset<> bits;
};

LikeWorkers::LikeWorkers(const Network& network, Likeness& likeness, const Ledger& empty,
                         const Role& role, const Ask& ask)
    : network_(network),
      likeness_(likeness),
      empty_(empty),
      ask_(ask),
      workers_(role.workers),
      group_size_(role.groups.size),
      group_level_(role.groups.closeness.require.value_or(-1)) {}

std::int64_t LikeWorkers::in_whole_groups(DomainId domain, std::int64_t workers) const {
  return network_.level(domain) == group_level_ ? workers - workers % group_size_ : workers;
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
std::int64_t LikeWorkers::room(DomainId domain) {
  std::int64_t total = 0;
  if (const int level = network_.level(domain); level == 0) {
    total = empty_.index().cohort_of(network_.nodes(domain).front()).state.room_for(ask_, workers_);
  } else {
    for (const auto [part, count] : likeness_.within(domain, level - 1))
      total += count * room(part);
  }
  return in_whole_groups(domain, std::min(total, workers_));
}

std::optional<int> LikeWorkers::fewest(DomainId scope, int level) {
  if (room(scope) < workers_) return std::nullopt;
  return static_cast<int>(most_in(scope, level).size()) - 1;
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
Most LikeWorkers::most_in(DomainId domain, int level) {
  Most most{0};
  // The roomiest are the best, unless what they take depends on which others share their groups.
  if (level < group_level_ && group_level_ < network_.level(domain)) {
    for (const auto [part, count] : likeness_.within(domain, group_level_)) {
      const Most its_most = most_in(part, level);
      for (std::int64_t i = 0; i < count; ++i) {
        const Most before = std::exchange(most, together(most, its_most, workers_));
        if (most == before) break;
      }
    }
    return most;
  }
  std::vector<std::pair<std::int64_t, std::int64_t>> rooms;
  for (const auto [part, count] : likeness_.within(domain, level)) {
    rooms.emplace_back(room(part), count);
  }
  std::ranges::sort(rooms, std::greater());
  for (const auto& [its_room, count] : rooms) {
    for (std::int64_t i = 0; i < count && its_room > 0 && most.back() < workers_; ++i) {
      most.push_back(std::min(most.back() + its_room, workers_));
    }
  }
  for (std::int64_t& workers : most) workers = in_whole_groups(domain, workers);
  return most;
}

bool LikeWorkers::fit(DomainId scope, Allows allows) {
  return room(scope) == workers_ && possible_in(scope, allows).bits[workers_];
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a narrower domain.
LikeWorkers::Counts LikeWorkers::possible_in(DomainId domain, Allows allows) {
  boost::dynamic_bitset<> bits(workers_ + 1, 1);
  if (const int level = network_.level(domain); level == 0) {
    for (auto workers = static_cast<int>(room(domain)); workers > 0; --workers) {
      bits[workers] = allows(network_.nodes(domain).front(), workers);
    }
  } else {
    const int below = group_level_ < level ? std::max(group_level_, 0) : 0;
    for (const auto [part, count] : likeness_.within(domain, below)) {
      const boost::dynamic_bitset<> its = possible_in(part, allows).bits;
      for (std::int64_t i = 0; i < count && !bits[workers_]; ++i) {
        const boost::dynamic_bitset<> before = bits;
        for (auto n = its.find_next(0); n < its.size(); n = its.find_next(n)) bits |= before << n;
        if (bits == before) break;
      }
    }
  }
  for (auto n = bits.find_next(0); n < bits.size(); n = bits.find_next(n)) {
    bits[n] = std::cmp_equal(in_whole_groups(domain, static_cast<std::int64_t>(n)), n);
  }
  return {std::move(bits)};
}

}  // namespace berth
