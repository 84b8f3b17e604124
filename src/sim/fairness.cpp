#include "berth/sim/fairness.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace berth {
namespace {

/// Less than this is what rounding has left of a sum that should be nothing.
constexpr double kNoGpus = 1e-6;

}  // namespace

Fairness::Fairness(const Queues& queues) : queues_(queues), accounts_(queues.size()) {
  for (const QueueId id : queues.ids()) {
    const auto& parent = queues[id].parent;
    (parent ? accounts_[*parent].children : roots_).push_back(id);
  }
}

void Fairness::sample(double seconds) {
  double in_use = 0;
  int rivals = 0;
  // A parent's id is below its children's, so wants add up backwards and dues come down forwards.
  for (std::size_t index = queues_.size(); index-- > 0;) {
    const auto id = static_cast<QueueId>(index);
    Account& account = accounts_[id];
    double wanted = account.held + account.awaited;
    for (const QueueId child : account.children) wanted += accounts_[child].wanted;
    account.wanted = wanted < kNoGpus ? 0 : std::min(wanted, in_gpus(queues_[id].cap.gpus));
    in_use += account.held;
    if (account.children.empty() && account.wanted > 0) ++rivals;
  }
  // What a queue gets with the cluster to itself does not make up for what it went without.
  if (rivals < 2) return;
  divide(in_use, roots_);
  for (Account& account : accounts_) {
    divide(account.due, account.children);
    account.held_seconds += seconds * account.held;
    if (account.due >= kNoGpus) account.due_seconds += seconds * account.due;
  }
}

void Fairness::divide(double gpus, std::span<QueueId> siblings) {
  const auto guaranteed = [&](QueueId id) {
    return std::min(accounts_[id].wanted, in_gpus(queues_[id].guarantee.gpus));
  };
  double promised = 0;
  for (const QueueId id : siblings) promised += guaranteed(id);
  const double kept = promised > gpus ? gpus / promised : 1;
  for (const QueueId id : siblings) accounts_[id].due = kept * guaranteed(id);
  gpus = std::max(gpus - promised, 0.0);

  // A guarantee is a floor under a queue's share, and not an addition to it.
  const auto priority = [&](QueueId id) { return std::int64_t{queues_[id].priority}; };
  const auto satisfied = std::ranges::partition(
      siblings, [&](QueueId id) { return accounts_[id].wanted > accounts_[id].due; });
  const std::span wanting(siblings.begin(), satisfied.begin());
  std::ranges::sort(wanting, {}, [&](QueueId id) { return std::pair(-priority(id), id); });
  for (auto next = wanting.begin(); next != wanting.end() && gpus > 0;) {
    const auto end = std::ranges::find_if(
        next, wanting.end(), [&](QueueId id) { return priority(id) != priority(*next); });
    gpus -= raise_level(gpus, {next, end});
    next = end;
  }
}

double Fairness::raise_level(double gpus, std::span<const QueueId> equals) {
  // Each queue takes more, at the rate of its weight, between two levels.
  std::vector<std::pair<double, double>> bends;
  for (const QueueId id : equals) {
    const double weight = queues_[id].weight;
    bends.emplace_back(accounts_[id].due / weight, weight);
    bends.emplace_back(accounts_[id].wanted / weight, -weight);
  }
  std::ranges::sort(bends);
  double level = 0;
  double rate = 0;
  double given = 0;
  for (const auto& [at, change] : bends) {
    if (given + rate * (at - level) > gpus) {
      level += (gpus - given) / rate;
      given = gpus;
      break;
    }
    given += rate * (at - level);
    level = at;
    rate += change;
  }
  for (const QueueId id : equals) {
    Account& account = accounts_[id];
    account.due = std::clamp(level * queues_[id].weight, account.due, account.wanted);
  }
  return given;
}

void Fairness::summarise(Outcome& outcome) const {
  double queues = 0;
  double sum = 0;
  double squares = 0;
  for (const QueueId id : queues_.ids()) {
    const Account& account = accounts_[id];
    if (!account.children.empty() || account.due_seconds == 0) continue;
    const double share = account.held_seconds / account.due_seconds;
    outcome.by_queue[index_of(id)].fair_share_percent = 100 * share;
    // One queue's excess is another's shortfall. Unbounded, a tiny queue's would swamp the index.
    const double met = std::min(share, 1.0);
    ++queues;
    sum += met;
    squares += met * met;
  }
  if (queues > 1 && squares > 0) outcome.fairness = sum * sum / (queues * squares);
}

}  // namespace berth
