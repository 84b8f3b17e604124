#include "berth/queueing/accounts.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace berth {
namespace {

/// Whether `test` holds for some resource, given that resource's part of each quota.
template <class Test, class... Quotas>
bool any_part(Test test, const Quotas&... quotas) {
  return test(quotas.gpus.count...) || test(quotas.cpu.count...) || test(quotas.memory.count...);
}

Quota larger(const Quota& a, const Quota& b) {
  return {std::max(a.gpus, b.gpus), std::max(a.cpu, b.cpu), std::max(a.memory, b.memory)};
}

/// A resource that a job does not add to never stops it, even where use is above the limit.
bool passes(const Quota& base, const Quota& more, const Quota& limit) {
  return any_part([](auto b, auto m, auto l) { return m > 0 && b + m > l; }, base, more, limit);
}

}  // namespace

Accounts::Accounts(Queues queues, Quota capacity)
    : queues_(std::move(queues)), capacity_(capacity), accounts_(queues_.size()) {
  for (const QueueId id : queues_.ids()) {
    const Queue& queue = queues_[id];
    if (queue.parent) accounts_[id].depth = accounts_[*queue.parent].depth + 1;
    has_limits_ |= queue.cap != Quota::unlimited() || queue.keep != Quota{};
  }
  for (const QueueId id : queues_.ids() | std::views::reverse) {
    const std::optional<QueueId> parent = queues_[id].parent;
    Quota& above = parent ? accounts_[*parent].claimed : total_claimed_;
    above = above + larger(accounts_[id].claimed, queues_[id].keep);
  }
  if (total_claimed_.gpus > Share{}) total_limit_.gpus = capacity.gpus;
  if (total_claimed_.cpu > Millicores{}) total_limit_.cpu = capacity.cpu;
  if (total_claimed_.memory > Bytes{}) total_limit_.memory = capacity.memory;
}

Quota Accounts::passed_up(QueueId queue, const Quota& amount) const {
  const Quota& keep = queues_[queue].keep;
  return larger(claimed(queue) + amount, keep) - larger(claimed(queue), keep);
}

void Accounts::charge(QueueId queue, const Quota& amount) {
  Quota claim = amount;
  for (std::optional id = queue; id; id = queues_[*id].parent) {
    Account& account = accounts_[*id];
    account.used = account.used + amount;
    const Quota above = passed_up(*id, claim);
    account.claimed = account.claimed + std::exchange(claim, above);
  }
  total_used_ = total_used_ + amount;
  total_claimed_ = total_claimed_ + claim;
}

void Accounts::add_leaving(QueueId queue, const Quota& amount) {
  for (std::optional id = queue; id; id = queues_[*id].parent) {
    accounts_[*id].leaving = accounts_[*id].leaving + amount;
  }
}

double Accounts::dominant_share(const Quota& amount) const {
  const auto part = [](auto some, auto all) {
    return all.count == 0 || all.is_unlimited() ? 0 : some.real() / all.real();
  };
  return std::max({part(amount.gpus, capacity_.gpus), part(amount.cpu, capacity_.cpu),
                   part(amount.memory, capacity_.memory)});
}

std::optional<Accounts::Limit> Accounts::limit_on(QueueId queue, const Quota& amount) const {
  Quota claim = amount;
  for (std::optional id = queue; id && has_limits_; id = queues_[*id].parent) {
    if (!has_room_under(id, claim)) return Limit{id};
    claim = passed_up(*id, claim);
  }
  // Even where nothing is kept, this stops the sums short of overflow.
  if (!has_room_under(std::nullopt, claim)) return Limit{};
  return std::nullopt;
}

bool Accounts::has_room_under(std::optional<QueueId> queue, const Quota& amount) const {
  return !passes(claimed(queue), amount, limit(queue));
}

bool Accounts::would_crowd_out(std::optional<QueueId> queue, const Quota& amount,
                               const Quota& other) const {
  return any_part([](auto c, auto a, auto o, auto l) { return a > 0 && o > 0 && c + a + o > l; },
                  claimed(queue), amount, other, limit(queue));
}

bool Accounts::is_short(QueueId queue) const {
  const Quota& guarantee = queues_[queue].guarantee;
  return guarantee != Quota{} &&
         !any_part([](auto u, auto g) { return g > 0 && u >= g; }, used(queue), guarantee);
}

bool Accounts::is_entitled_to(QueueId queue, const Quota& amount) const {
  const Quota& guarantee = queues_[queue].guarantee;
  return any_part([](auto a, auto g) { return a > 0 && g > 0; }, amount, guarantee) &&
         !any_part([](auto u, auto g) { return g > 0 && u > g; }, used(queue) + amount, guarantee);
}

bool Accounts::borrows(QueueId queue) const {
  const Quota& guarantee = queues_[queue].guarantee;
  const Quota staying = used(queue) - accounts_[queue].leaving;
  return guarantee == Quota{} ||
         any_part([](auto u, auto g) { return g > 0 && u > g; }, staying, guarantee);
}

std::pair<QueueId, QueueId> Accounts::rivals(QueueId a, QueueId b) const {
  while (queues_[a].parent != queues_[b].parent) {
    QueueId& deeper = accounts_[a].depth >= accounts_[b].depth ? a : b;
    deeper = queues_[deeper].parent.value_or(deeper);
  }
  return {a, b};
}

}  // namespace berth
