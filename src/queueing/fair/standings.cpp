#include "berth/queueing/fair/standings.hpp"

#include <algorithm>
#include <cmath>

namespace berth::fair {
namespace {

/// Past use fades by 1/e in this time.
constexpr double kHistorySeconds = 7 * 86400;
/// What present use counts for, beside the mean of past use.
constexpr double kPresentWeight = 0.5;
/// Up to so many siblings are all ranked anew after every change. Of more, only the one that has
/// changed is, until there has been a change for every so many.
constexpr std::size_t kFewSiblings = 16;
/// Shares are sums of inexact parts.
constexpr double kRounding = 1e-9;

}  // namespace

Standings::Standings(const Books& books)
    : books_(books),
      standings_(books.accounts.queues().size()),
      children_(books.accounts.queues().size()) {
  for (const Queue& each : books.accounts.queues()) {
    std::int32_t& lowest = under(each.parent).lowest_priority;
    lowest = std::min(lowest, each.priority);
  }
}

void Standings::count_waiting(JobId job, int change) {
  const Quota amount = books_.size(job);
  const int size = size_of(amount.gpus);
  const double share = books_.accounts.dominant_share(amount);
  for (std::optional id = books_.jobs[job].queue; id; id = queue(*id).parent) {
    Standing& standing = standings_[*id];
    const bool was_contender = standing.sizes != 0;
    standing.sizes &= ~(1U << size);
    standing.waiting.at(size) += change;
    if (standing.waiting.at(size) > 0) standing.sizes |= 1U << size;
    standing.asked = standing.sizes == 0 ? 0 : std::max(0.0, standing.asked + change * share);
    refile(*id, was_contender);
  }
}

void Standings::follow_use(QueueId leaf) {
  for (std::optional id = leaf; id; id = queue(*id).parent) {
    Standing& standing = standings_[*id];
    fade(standing);
    standing.share = books_.accounts.dominant_share(books_.accounts.used(*id));
    refile(*id, standing.sizes != 0);
  }
}

double Standings::past_use(QueueId id) const {
  Standing standing = standings_[id];
  fade(standing);
  return standing.history;
}

void Standings::restore(QueueId id, double past_use) {
  Standing& standing = standings_[id];
  standing.history = past_use;
  standing.since = books_.now;
  refile(id, standing.sizes != 0);
}

void Standings::fade(Standing& standing) const {
  if (standing.since == books_.now) return;
  const double passed = in_seconds(books_.now - standing.since.value_or(books_.now));
  standing.history =
      standing.share + (standing.history - standing.share) * std::exp(-passed / kHistorySeconds);
  standing.since = books_.now;
}

void Standings::rank(QueueId id, double level) {
  Standing& standing = standings_[id];
  fade(standing);
  const double weight = queue(id).weight;
  const double share = standing.share / weight;
  standing.rank = {{!books_.accounts.is_short(id), -std::int64_t{queue(id).priority}},
                   share < level - kRounding ? 0 : share,
                   standing.history / weight + kPresentWeight * share,
                   id};
}

void Standings::refile(QueueId id, bool was_contender) {
  Siblings& siblings = under(queue(id).parent);
  ++siblings.stale;
  const bool is_contender = standings_[id].sizes != 0;
  std::vector<QueueId>& contenders = siblings.contenders;
  if (was_contender == is_contender && contenders.size() < kFewSiblings) return;
  const auto place = [&] {
    return std::ranges::lower_bound(contenders, standings_[id].rank, {},
                                    [&](QueueId other) { return standings_[other].rank; });
  };
  if (was_contender) contenders.erase(place());
  if (!is_contender) return;
  rank(id, siblings.level);
  contenders.insert(place(), id);
}

/// The dominant share that the queue would have if nothing but its cap held it back.
double Standings::most_for(QueueId id) const {
  const auto& [gpus, cpu, memory] = queue(id).cap;
  const auto stated = [](auto amount) {
    return amount.is_unlimited() ? decltype(amount){} : amount;
  };
  const double cap = books_.accounts.dominant_share({stated(gpus), stated(cpu), stated(memory)});
  const Standing& standing = standings_[id];
  const double wants = standing.share + standing.asked;
  return cap > 0 ? std::clamp(cap, standing.share, wants) : wants;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the queues.
double Standings::room_under(std::optional<QueueId> parent) {
  if (!parent) {
    return std::max(0.0, 1 - books_.accounts.dominant_share(books_.accounts.total_used()));
  }
  contenders(queue(*parent).parent);
  const Siblings& uncles = under(queue(*parent).parent);
  const double due = std::min(most_for(*parent), uncles.level * queue(*parent).weight);
  return std::clamp(due - standings_[*parent].share, 0.0, uncles.room);
}

/// Raises the level until what is left goes evenly to the queues that could use more.
double Standings::level_of(const Siblings& siblings) const {
  double pool = siblings.room;
  for (const QueueId id : siblings.contenders) pool += standings_[id].share;
  for (double level = 0;;) {
    double left = pool;
    double weights = 0;
    for (const QueueId id : siblings.contenders) {
      const double wants = most_for(id);
      if (wants <= level * queue(id).weight) {
        left -= wants;
      } else {
        weights += queue(id).weight;
      }
    }
    if (weights == 0) return HUGE_VAL;
    if (left / weights <= level) return level;
    level = left / weights;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the queues.
std::span<const QueueId> Standings::contenders(std::optional<QueueId> parent) {
  Siblings& siblings = under(parent);
  if (siblings.stale > siblings.contenders.size() / kFewSiblings) {
    siblings.stale = 0;
    siblings.room = room_under(parent);
    siblings.level = siblings.contenders.size() > 1 ? level_of(siblings) : HUGE_VAL;
    for (const QueueId id : siblings.contenders) rank(id, siblings.level);
    std::ranges::sort(siblings.contenders, {},
                      [&](QueueId id) -> const Rank& { return standings_[id].rank; });
  }
  return siblings.contenders;
}

bool Standings::goes_before(QueueId a, QueueId b, Grounds grounds) {
  contenders(queue(a).parent);
  const Rank& ours = standings_[a].rank;
  const Rank& theirs = standings_[b].rank;
  if (ours.privilege != theirs.privilege) return ours.privilege < theirs.privilege;
  return grounds != Grounds::kPrivilege && ours.excess < theirs.excess;
}

bool Standings::is_over_its_share(QueueId leaf) {
  for (std::optional id = leaf; id; id = queue(*id).parent) {
    if (contenders(queue(*id).parent).front() != id && standings_[*id].rank.excess > 0) return true;
  }
  return false;
}

double Standings::owed(QueueId leaf) {
  for (std::optional id = leaf; id; id = queue(*id).parent) {
    const QueueId last = contenders(queue(*id).parent).back();
    if (standings_[*id].rank.excess == 0 && standings_[last].rank.excess > 0) {
      return std::max(0.0, fair_share(leaf) - standings_[leaf].share);
    }
  }
  return 0;
}

double Standings::fair_share(QueueId leaf) {
  double share = HUGE_VAL;
  for (std::optional id = leaf; id; id = queue(*id).parent) {
    contenders(queue(*id).parent);
    share = std::min(share, under(queue(*id).parent).level * queue(*id).weight);
  }
  return share;
}

bool Standings::is_privileged(QueueId leaf) const {
  for (std::optional id = leaf; id; id = queue(*id).parent) {
    const std::optional<QueueId> parent = queue(*id).parent;
    const Siblings& siblings = parent ? children_[*parent] : top_;
    if (books_.accounts.is_short(*id) || queue(*id).priority > siblings.lowest_priority)
      return true;
  }
  return false;
}

}  // namespace berth::fair
